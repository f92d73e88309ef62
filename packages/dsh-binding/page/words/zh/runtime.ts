export const runtime = {
  pluginFails: "插件 {path} 无法使用：{problem}",
  backendTaken: "{name} 是内置沙箱的名称",
  unknownBackend: "它既不是内置的，也不来自插件",
  addPlugin: "请把它放进插件。",
}
