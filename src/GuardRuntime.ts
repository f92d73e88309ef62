export { layer, type Options, type RuntimeError } from "@eval-guard/runtime/GuardRuntime"
