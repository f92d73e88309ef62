export {
  type Commission,
  Executor,
  type Failure,
  layerLocal,
  type Pending,
  type Service,
} from "@eval-guard/batches/Executor"
