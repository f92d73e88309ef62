export { InnerPath, InvalidTask, load, minutes, type Task } from "@eval-guard/tasks/Task"
