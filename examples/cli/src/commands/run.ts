import * as Effect from "effect/Effect"
import { Runner } from "eval-guard/Runner"
import { attach } from "../attach.ts"
import * as Flags from "../flags.ts"
import { gateway } from "../gatewayFlags.ts"
import { services } from "../layers.ts"
import { exitStatusOf, renderRun } from "../results.ts"
import { define } from "../subcommand.ts"
import { oneTask } from "../suites.ts"
import * as TaskFlags from "../taskFlags.ts"
import { relay, report, tell } from "../terminal.ts"
import { workerOf } from "../workers.ts"

export const run = define({
  name: "run",
  inputs: {
    task: Flags.task,
    agent: Flags.valued(
      "agent",
      "NAME",
      "One that `agents` lists, an agent file, reference (the task's solution), none, or dsh.",
      Flags.Text,
    ),
    harness: Flags.valued(
      "harness",
      "COMMAND",
      "A shell command that drives a model, from outside the sandbox.",
      Flags.Text,
    ),
    model: Flags.valued("model", "NAME", "The model that the agent or the harness uses.", Flags.Text),
    gateway,
    workspace: Flags.valued(
      "workspace",
      "DIR",
      "An empty or new folder. By default, one in the state folder.",
      Flags.Text,
    ),
    minutes: Flags.minutes,
    limits: TaskFlags.limits,
    seed: TaskFlags.seed,
    full: Flags.full,
    sources: TaskFlags.sources,
    backend: Flags.backend,
    json: Flags.json,
  },
  synopsis: "TASK (--agent NAME | --harness COMMAND | -- CMD...)",
  summary: "Install a task, let an agent work under the guard, and grade it.",
  details:
    "An agent, or a command after --, runs in the sandbox. Its only way out is the gateway, which keeps the key.\nA harness runs here, and acts through the run's guard. The prompt is in $EVAL_PROMPT_FILE.",
  examples: [
    "run neural-cpp --agent claude-code --model claude-opus-5 --max-cost 5",
    "run neural-cpp --agent reference",
    "run commit0 --model deepseek-chat --harness 'node agent.js'",
    "run ./my-task --minutes 10 --workspace ~/work/try-3 -- bash",
  ],
  takesCommand: true,
  run: ({ agent, harness, backend, json, ...request }, argv) =>
    Effect.gen(function* () {
      const stored = yield* (yield* Runner).run({
        ...request,
        task: yield* oneTask(request.task, request.sources),
        agent: yield* workerOf({ agent, harness, argv }),
        attach: (wrapped, cwd) => attach(wrapped, cwd, { keepStdout: json, forwardSignals: false }),
        onOutput: relay(),
      })
      const { exitStatus, result, work } = stored
      if (exitStatus && !work?.expired && result.status !== "error")
        yield* tell(
          `The ${stored.agent.kind === "installed" ? "agent" : stored.agent.kind} ended with status ${exitStatus}. Its work is graded as it is.`,
        )
      yield* report(json, result, () => `\n${renderRun(stored, result)}`)
      return exitStatusOf(result)
    }).pipe(Effect.provide(services(backend))),
})
