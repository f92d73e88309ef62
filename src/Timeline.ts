export { consumption, Event, ModelUsage, type Note, Usage } from "@eval-guard/core/Timeline"
export { Said } from "@eval-guard/core/Transcript"
