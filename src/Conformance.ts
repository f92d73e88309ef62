export { Breach, type CheckError, checks, type Check } from "@eval-guard/core/Conformance"
