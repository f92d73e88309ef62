export { Control, FORMAT_VERSION, Provenance, Result } from "@eval-guard/evaluators/Result"
export { Evidence, Work } from "@eval-guard/core/Evidence"
