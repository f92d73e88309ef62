export { choices, type Choice, type Materials, PIP_INDEXES } from "@eval-guard/tasks/Materials"
