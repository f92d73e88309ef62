export { type Ranked, rank } from "@eval-guard/core/Refusals"
