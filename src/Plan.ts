export {
  type Agent,
  type BuiltIn,
  Concurrency,
  DEFAULT_WORKER_CONFIG,
  InvalidPlan,
  type Options,
  type Plan,
  read,
  readWorkerConfig,
  type WorkerConfig,
  /** @deprecated Use `DEFAULT_WORKER_CONFIG`. */
  DEFAULT_WORKER_CONFIG as DEFAULT_EQUIPMENT,
  /** @deprecated Use `WorkerConfig`. */
  type WorkerConfig as Equipment,
  /** @deprecated Use `readWorkerConfig`. */
  readWorkerConfig as readEquipment,
} from "@eval-guard/batches/Plan"
