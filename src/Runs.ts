export {
  type Details,
  type Filter,
  layer,
  orDefault,
  type Listed,
  RunBusy,
  Runs,
  type Service,
  UnknownRun,
} from "@eval-guard/runs/Runs"
