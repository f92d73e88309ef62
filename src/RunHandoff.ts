export { layer, NoRun, read, RunHandoff, VARIABLE } from "@eval-guard/core/RunHandoff"
