export {
  Audit,
  layer,
  orDefault,
  type Log,
  Refusal,
  refusalCount,
  Report,
  type Service,
} from "@eval-guard/core/Audit"
