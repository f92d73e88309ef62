export {
  DEFAULT_SEED,
  type EvaluateError,
  Evaluator,
  layer,
  type Request,
  Seed,
  type Service,
  TaskNotKnown,
} from "@eval-guard/evaluators/Evaluator"
