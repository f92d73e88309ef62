import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("runtime", {
  pluginFails: "the plugin {path} cannot be used: {problem}",
  backendTaken: "{name} is the name of a built-in backend",
  unknownBackend: "it is neither built in nor from a plugin",
  addPlugin: "Put it into a plugin, or do the work in your own process.",
})
