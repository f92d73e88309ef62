/** Every process that DSH starts for an agent passes `spawn` or `spawnTerminal`, in every permission mode. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Settings } from "eval-guard/Settings"
import { type Conversation, Conversations } from "./conversations.ts"
import { Dsh, type Running, type SpawnSpec, type Subprocesses, type Terminal } from "./dsh.ts"
import { Found } from "./found.ts"
import { listen, replaceMethod } from "./hooks.ts"
import { Spills } from "./spills.ts"
import { isGitSnapshot } from "./versions.ts"

/** Picks, from the variables that DSH sets for a command, those that its shells need to work. */
const isPassed = (name: string): boolean =>
  /^(NO_COLOR|TERM|(GIT_)?PAGER|PS1|PROMPT_COMMAND|DSH_(SHELL|(PTY_)?SESSION_ID))$/.test(name)

/** Has ripgrep skip hidden paths, as DSH drops all matches if one file is unreadable. The last glob wins. */
const skipping = (argv: ReadonlyArray<string>, paths: ReadonlyArray<string>): ReadonlyArray<string> => {
  const globs = paths.map((path) => `--glob=!/${path.replace(/[\\*?[\]{}\s]/g, "\\$&")}`)
  return argv.toSpliced(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, ...globs)
}

const confined = ({ peek }: Conversation, spec: SpawnSpec, ripgrep?: string): SpawnSpec => {
  if (isGitSnapshot(spec)) throw new Error("eval-guard: DSH takes no snapshots of a guarded workspace.")
  const session = peek()
  if (session === undefined)
    throw new Error("eval-guard: this conversation has no sandbox, so nothing was started.")
  const passed = Object.entries(spec.env ?? {}).flatMap(([name, value]) =>
    value !== undefined && isPassed(name) ? [[name, value] as const] : [],
  )
  const elsewhere = spec.cwd === session.workspace ? {} : { cwd: spec.cwd }
  const command = spec.argv[0] === ripgrep ? skipping(spec.argv, session.hiddenPaths()) : spec.argv
  const argv = session.wrap(command, { env: Object.fromEntries(passed), ...elsewhere })
  return { ...spec, argv, cwd: session.workspace, env: {} }
}

const KEYS: Readonly<Record<string, string>> = { SIGINT: "\u0003", SIGTSTP: "\u001a" }

/** Corrects DSH's view of a terminal, whose foreground process is our relay and always waits for input. */
const seeThroughRelay = (terminal: Terminal): void => {
  const [inspect, signal] = [
    terminal.inspectForeground.bind(terminal),
    terminal.signalForeground.bind(terminal),
  ]
  terminal.inspectForeground = () => inspect().then((found) => found && { ...found, inputWaiting: false })
  terminal.signalForeground = async (name) => {
    const [key, foreground] = [KEYS[name], await inspect()]
    if (key === undefined || foreground === undefined) return signal(name)
    await terminal.write(key)
    return foreground.processGroupId
  }
}

export const confineProcesses: Effect.Effect<
  void,
  never,
  Conversations | Dsh | Found | Settings | Spills | Scope.Scope
> = Effect.gen(function* () {
  const [{ ofCaller, isOn }, dsh, { subprocesses, sandbox, ripgrep }, spills] = yield* Effect.all([
    Conversations,
    Dsh,
    Found,
    Spills,
  ])

  // A process cannot change sandbox, so switching on ends unconfined ones, and switching off confined shells.
  const [unconfined, confinedTerminals] = [new Set<Running>(), new Set<Running>()]
  const track = <Handle extends Running>(group: Set<Running>, handle: Handle): Handle => {
    group.add(handle)
    void Promise.allSettled([handle.done]).then(() => group.delete(handle))
    return handle
  }
  let misplacedAreGone: Promise<unknown> | undefined
  yield* (yield* Settings).subscribe(({ enabled }) =>
    Effect.sync(() => {
      const misplaced = [...(enabled ? unconfined : confinedTerminals)]
      misplacedAreGone = Promise.allSettled(misplaced.map(async (handle) => handle.terminate()))
    }),
  )
  // Tool calls wait, since a shell takes seconds to end and would accept commands meanwhile.
  yield* listen("tools/pre-execute", async (_, next) => {
    await misplacedAreGone
    return next()
  })
  const isForAgent = (): boolean => !isOn() && dsh.agents.currentInitiator() !== undefined

  if (subprocesses !== undefined) {
    yield* replaceMethod(
      subprocesses,
      "spawn",
      (spawn) =>
        function (this: Subprocesses, spec) {
          const conversation = ofCaller()
          if (conversation !== undefined)
            return spills.follow(conversation, spawn.call(this, confined(conversation, spec, ripgrep)))
          return isForAgent() ? track(unconfined, spawn.call(this, spec)) : spawn.call(this, spec)
        },
    )
    yield* replaceMethod(
      subprocesses,
      "spawnTerminal",
      (spawn) =>
        async function (this: Subprocesses, spec) {
          const conversation = ofCaller()
          if (conversation === undefined) {
            return isForAgent() ? track(unconfined, await spawn.call(this, spec)) : spawn.call(this, spec)
          }
          const terminal = await spawn.call(this, confined(conversation, spec))
          seeThroughRelay(terminal)
          return track(confinedTerminals, terminal)
        },
    )
  }

  // DSH's own sandbox cannot start inside ours. Ours is the stricter one, except that it lets commands write.
  if (sandbox !== undefined) {
    yield* replaceMethod(
      sandbox,
      "confine",
      (confine) =>
        function (this: unknown, argv, policy, ...rest) {
          if (ofCaller() === undefined) return confine.call(this, argv, policy, ...rest)
          if (policy.mode === "read-only") {
            throw new Error(
              "eval-guard cannot keep a command read-only. Ask the user to switch to Workspace Write.",
            )
          }
          return { argv: [...argv], enforcement: "full", denialSignatures: [], runnerFailureRules: [] }
        },
    )
  }
})
