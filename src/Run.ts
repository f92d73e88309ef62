export { Agent, Change, Changes, nameOf, Run, type State } from "@eval-guard/runs/Run"
export { Marks, Metric } from "@eval-guard/evaluators/Result"
