export {
  DEFAULT_SEED,
  type EvaluateError,
  Evaluator,
  layer,
  orDefault,
  type Request,
  Seed,
  type Service,
  TaskNotKnown,
} from "@eval-guard/evaluators/Evaluator"
