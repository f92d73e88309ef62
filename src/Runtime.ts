export { layer, type Services } from "@eval-guard/runtime/Runtime"
