export { layer, NAMES, type Name, type Options } from "@eval-guard/runtime/Backends"
export { layerFrom } from "@eval-guard/runtime/GuardRuntime"
