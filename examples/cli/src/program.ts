/** Runs the subcommand that this process's arguments name, and exits with its status. */
import * as Arr from "effect/Array"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Logger from "effect/Logger"
import { ownPackage } from "eval-guard/Locations"
import { Progress } from "eval-guard/Progress"
import { redact } from "eval-guard/Sources"
import { type Failure, UsageError } from "./failure.ts"
import * as Signals from "./signals.ts"
import type { Subcommand } from "./subcommand.ts"
import { columns, print, printJson, progress, tell } from "./terminal.ts"

type Loaders = Readonly<Record<string, () => Promise<Subcommand>>>

const overview = (subcommands: ReadonlyArray<Subcommand>): string => `Usage: eval-guard COMMAND [FLAGS]

Installs a task, keeps an agent inside its folder and its time, and grades the work.

Commands:
${columns(
  subcommands.map(({ name, summary }) => [name, summary]),
  "  ",
)}

Examples:
  eval-guard run neural-cpp --agent reference
  eval-guard install neural-cpp ~/work/try-1
  eval-guard exec ~/work/try-1 --minutes 30 -- bash
  eval-guard evaluate ~/work/try-1

\`eval-guard COMMAND --help\` explains one command.`

const [ours, [, ...trailing]] = Arr.span(process.argv.slice(2), (arg) => arg !== "--")
const isHelp = (arg: string): boolean => arg === "--help" || arg === "-h"
const [name, ...args] = ours[0] === "help" ? [...ours.slice(1), "--help"] : ours
let subcommand: Subcommand | undefined

const dispatch = (loaders: Loaders): Effect.Effect<number, Failure> => {
  if (name === undefined || isHelp(name)) {
    const all = Effect.forEach(Object.values(loaders), (load) => Effect.promise(load))
    return Effect.as(Effect.flatMap(Effect.map(all, overview), print), 0)
  }
  if (name === "--version") return Effect.as(print(ownPackage.version), 0)
  const load = Object.hasOwn(loaders, name) ? loaders[name] : undefined
  if (load !== undefined) {
    return Effect.flatMap(Effect.promise(load), (loaded) => {
      subcommand = loaded
      return args.some(isHelp) ? Effect.as(print(loaded.help()), 0) : loaded.execute(args, trailing)
    })
  }
  const names = Object.keys(loaders).join(", ")
  const problem = name.startsWith("-")
    ? `A command must come before ${name}`
    : `There is no command "${name}"`
  return new UsageError({ message: `${problem}. The commands are: ${names}.` })
}

const complain = ({ _tag, message }: Failure): Effect.Effect<number> =>
  Effect.gen(function* () {
    // A message may quote an argument, and that may be a URL with a password.
    yield* tell(`eval-guard: ${redact(message)}`)
    if (args.includes("--json")) yield* printJson({ error: { type: _tag, message: redact(message) } })
    return subcommand?.failureStatus ?? (_tag === "UsageError" ? 2 : 1)
  })

const complainOfBug = (defect: unknown): Effect.Effect<number> => {
  if (String(defect).includes("uv_cwd"))
    return complain(new UsageError({ message: "The current folder has been deleted. Change to another." }))
  const cause = process.env["EVAL_GUARD_DEBUG"] ? Cause.pretty(Cause.die(defect)) : String(defect)
  return complain({
    _tag: "Defect",
    message: `This is a bug: ${cause}. Set EVAL_GUARD_DEBUG=1 to see where.`,
  })
}

const warnings = Logger.make(({ message }) => Effect.runFork(tell(`eval-guard: ${String(message)}`)))

export const start = (loaders: Loaders): void => {
  // A reader that has gone, as in `eval-guard tasks | head -1`, is no failure.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {})

  const fiber = Effect.suspend(() => dispatch(loaders)).pipe(
    Effect.catchAll(complain),
    Effect.catchAllDefect(complainOfBug),
    Effect.provideService(Progress, progress),
    Effect.provide(Logger.replace(Logger.defaultLogger, warnings)),
    Effect.runFork,
  )

  let interruptedStatus = 1
  Signals.listen((signal) => {
    interruptedStatus = Signals.statusAfter(signal)
    fiber.unsafeInterruptAsFork(fiber.id())
  })
  fiber.addObserver((exit) => process.exit(Exit.isSuccess(exit) ? exit.value : interruptedStatus))
}
