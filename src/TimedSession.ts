export { open, type Options, type TimedSession } from "@eval-guard/core/TimedSession"
