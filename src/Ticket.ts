/** @deprecated Use `eval-guard/RunHandoff`. */
export { layer, NoRun, read, RunHandoff as Ticket, VARIABLE } from "./RunHandoff.ts"
