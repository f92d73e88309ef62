export { write } from "@eval-guard/tasks/Starter"
