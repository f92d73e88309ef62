export { layer, NAMES, type Name } from "@eval-guard/runtime/Backends"
export { layerFrom } from "@eval-guard/runtime/GuardRuntime"
