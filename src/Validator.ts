export {
  type Check,
  layer,
  type Request,
  type Service,
  type Validation,
  Validator,
} from "@eval-guard/runs/Validator"
