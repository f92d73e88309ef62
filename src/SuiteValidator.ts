export { type Request, type SuiteValidation, validate } from "@eval-guard/runs/SuiteValidator"
