export { isOver, Job, Outcome, Request, State, type Update } from "@eval-guard/runs/Job"
export { Installed } from "@eval-guard/tasks/Installer"
