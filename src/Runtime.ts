export { defaults, layer, type Services } from "@eval-guard/runtime/Runtime"
