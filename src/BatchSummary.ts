export type {
  BatchSummary,
  Comparison,
  Estimate,
  Outcome,
  Overall,
  Row,
} from "@eval-guard/batches/BatchSummary"
