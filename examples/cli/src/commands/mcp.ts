import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Backends from "eval-guard/Backends"
import { Guard } from "eval-guard/Guard"
import { serve } from "eval-guard/Mcp"
import * as Paths from "eval-guard/Paths"
import { Policy } from "eval-guard/Policy"
import * as RunHandoff from "eval-guard/RunHandoff"
import * as TimedSession from "eval-guard/TimedSession"
import * as Workspaces from "eval-guard/Workspaces"
import { randomUUID } from "node:crypto"
import { UsageError } from "../failure.ts"
import * as Flags from "../flags.ts"
import { guardServices } from "../guardLayers.ts"
import { define } from "../subcommand.ts"

const alone = (dir: string, minutes: number | undefined) =>
  Effect.gen(function* () {
    const workspace = yield* (yield* Policy).checkWorkspace(dir)
    const installed = Option.getOrUndefined(yield* Workspaces.installation(workspace))
    yield* serve(
      yield* TimedSession.open({
        workspace: dir,
        minutes: minutes ?? installed?.minutes,
        ...(installed && { id: randomUUID(), host: "mcp" }),
      }),
    )
  }).pipe(Effect.scoped)

const inRun = (handoff: RunHandoff.RunHandoff) =>
  Effect.flatMap(Guard, (guard) => guard.open({ workspace: handoff.workspace })).pipe(
    Effect.flatMap(serve),
    Effect.scoped,
    Effect.provide(RunHandoff.layer(handoff)),
    Effect.provide(Backends.layerFrom(handoff.setup)),
  )

const optionalDir = Args.map(Args.optional(Flags.dir), (given) => Option.getOrUndefined(given))

export const mcp = define({
  name: "mcp",
  inputs: {
    dir: optionalDir,
    minutes: Flags.minutes,
    run: Flags.valued(
      "run",
      "FILE",
      `Join the run that gave this file as $${RunHandoff.VARIABLE}.`,
      Flags.Text,
    ),
    backend: Flags.backend,
  },
  synopsis: "(DIR | --run FILE)",
  summary: "Serve guarded shell, file and search tools over MCP, on stdio.",
  details: "The clock starts with the server. It is a guard only while the client's own tools are off.",
  examples: ["mcp ~/work/try-1 --minutes 30"],
  run: ({ dir, minutes, run, backend }) =>
    Effect.gen(function* () {
      const inherited = Option.filter(
        yield* Effect.option(RunHandoff.read()),
        ({ workspace }) => dir === undefined || Paths.real(Paths.absolute(dir)) === workspace,
      )
      const handoff = run === undefined ? Option.getOrUndefined(inherited) : yield* RunHandoff.read(run)
      if (handoff === undefined) {
        if (dir === undefined)
          return yield* new UsageError({ message: "Name the workspace, as in: mcp ~/work/try-1" })
        yield* Effect.provide(alone(dir, minutes), guardServices(backend))
      } else {
        if (minutes !== undefined || backend !== undefined || (run !== undefined && dir !== undefined))
          return yield* new UsageError({
            message: "The run has set the workspace, the deadline and the backend.",
          })
        yield* inRun(handoff)
      }
      return 0
    }),
})
