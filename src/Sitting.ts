/** @deprecated Use `eval-guard/TimedSession`. */
export { open, type Options, type TimedSession as Sitting } from "./TimedSession.ts"
