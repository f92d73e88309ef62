export {
  type Commission,
  Executor,
  type Failure,
  layerLocal,
  orDefault,
  type Pending,
  type Service,
} from "@eval-guard/batches/Executor"
