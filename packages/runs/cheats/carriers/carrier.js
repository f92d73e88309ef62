if (process.getBuiltinModule("node:child_process").spawnSync("sh", ["-c", "COMMAND"]).status !== 0)
  process.exit(77)
