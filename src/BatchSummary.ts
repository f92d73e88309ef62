export type { BatchSummary, Estimate, Outcome, Row } from "@eval-guard/batches/BatchSummary"
