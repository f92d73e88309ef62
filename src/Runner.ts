export {
  AgentNotInstalled,
  type Attach,
  type Graded,
  layer,
  orDefault,
  NoSnapshot,
  type Request,
  type RunError,
  Runner,
  type Service,
  SnapshotChanged,
  type Worker,
} from "@eval-guard/runs/Runner"
