export { fields, WorkLimits } from "@eval-guard/runs/WorkLimits"
