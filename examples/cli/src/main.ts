/** The `eval-guard` command. It uses nothing but what the package publishes. */
import { start } from "./program.ts"

// Each subcommand is loaded only when it is asked for.
start({
  doctor: async () => (await import("./commands/doctor.ts")).doctor,
  tasks: async () => (await import("./commands/tasks.ts")).tasks,
  agents: async () => (await import("./commands/agents.ts")).agents,
  images: async () => (await import("./commands/images.ts")).images,
  install: async () => (await import("./commands/install.ts")).install,
  exec: async () => (await import("./commands/exec.ts")).exec,
  evaluate: async () => (await import("./commands/evaluate.ts")).evaluate,
  run: async () => (await import("./commands/run.ts")).run,
  init: async () => (await import("./commands/init.ts")).init,
  validate: async () => (await import("./commands/validate.ts")).validate,
  jobs: async () => (await import("./commands/jobs.ts")).jobs,
  runs: async () => (await import("./commands/runs.ts")).runs,
  report: async () => (await import("./commands/report.ts")).report,
  batch: async () => (await import("./commands/batch.ts")).batch,
  export: async () => (await import("./commands/export.ts")).exportCommand,
  verify: async () => (await import("./commands/verify.ts")).verify,
  worker: async () => (await import("./commands/worker.ts")).worker,
  mcp: async () => (await import("./commands/mcp.ts")).mcp,
  container: async () => (await import("./commands/container.ts")).container,
  prune: async () => (await import("./commands/prune.ts")).prune,
  config: async () => (await import("./commands/config.ts")).config,
  dsh: async () => (await import("./commands/dsh.ts")).dsh,
})
