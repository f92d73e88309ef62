export { type Attempt, label, Ledger, read, write } from "@eval-guard/batches/Attempt"
