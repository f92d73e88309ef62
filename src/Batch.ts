export {
  BatchBusy,
  folderOf,
  type Options,
  run,
  summary,
  /** @deprecated Use `summary`. */
  summary as standings,
} from "@eval-guard/batches/Batch"
