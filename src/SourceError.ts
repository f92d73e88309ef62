export { SourceError } from "@eval-guard/tasks/SourceError"
