export { Audit, layer, type Log, Refusal, refusalCount, Report, type Service } from "@eval-guard/core/Audit"
