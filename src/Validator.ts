export {
  type CheatReport,
  type Check,
  layer,
  orDefault,
  type Request,
  type Service,
  type Validation,
  Validator,
} from "@eval-guard/runs/Validator"
