export { backendNames, type Plugin } from "@eval-guard/runtime/Plugins"
