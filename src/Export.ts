export { batch, CannotExport, type Exported, type Options, run } from "@eval-guard/batches/Export"
