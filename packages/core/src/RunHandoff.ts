/**
 * How a harness gets a run's guard. The run hands it a file that fixes the workspace, the settings and the deadline.
 * The harness opens sandboxes of its own from that, and their records go where the run will collect them.
 */
import * as Paths from "@eval-guard/base/Paths"
import * as Services from "@eval-guard/base/Services"
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import * as Deadlines from "./Deadlines.ts"
import * as Guard from "./Guard.ts"
import { makeSession } from "./internal/session.ts"
import { WorkspaceRefused } from "./Policy.ts"
import type { Sandbox } from "./Sandbox.ts"
import * as SessionLock from "./SessionLock.ts"
import type { Settings } from "./Settings.ts"
import { Setup } from "./Setup.ts"

/** This environment variable holds the path of the handoff file. */
export const VARIABLE = "EVAL_GUARD_RUN"

export const RunHandoff = Schema.Struct({
  workspace: Schema.String,
  prompt: Schema.String,
  model: Schema.NullOr(Schema.String),
  deadline: Deadlines.Status,
  /** Each session gets a folder in this one. */
  sessions: Schema.String,
  setup: Setup,
})
export type RunHandoff = typeof RunHandoff.Type

export class NoRun extends Schema.TaggedError<NoRun>()("NoRun", { file: Schema.NullOr(Schema.String) }) {
  override get message(): string {
    return this.file === null
      ? `There is no run to join, since $${VARIABLE} is not set. Start this program with: eval-guard run TASK --harness COMMAND`
      : `The run of ${this.file} is over.`
  }
}

const document = Storage.document(RunHandoff)

export const write: (file: string, handoff: RunHandoff) => Effect.Effect<void, Storage.StorageError> =
  document.write

export const read = (
  file: string | undefined = process.env[VARIABLE],
): Effect.Effect<RunHandoff, NoRun | Storage.StorageError> =>
  file === undefined || file === ""
    ? new NoRun({ file: null })
    : Effect.flatMap(
        document.read(file),
        Option.match({ onNone: () => new NoRun({ file }), onSome: Effect.succeed }),
      )

/** A guard whose sessions all have the run's deadline, which no message moves. Give it the handoff's setup. */
export const layer = (
  handoff: RunHandoff,
): Layer.Layer<Guard.Guard | Guard.Parts, never, Sandbox | Settings> =>
  Layer.effect(
    Guard.Guard,
    Effect.gen(function* () {
      const [ordinary, provide] = [
        yield* Guard.Guard,
        yield* Services.capture<Guard.Parts | Sandbox | Settings>(),
      ]
      const join: Guard.Service["open"] = (options) =>
        Effect.gen(function* () {
          if (Paths.real(Paths.absolute(options.workspace)) !== handoff.workspace) {
            const reason = `this run works in ${handoff.workspace}`
            return yield* new WorkspaceRefused({ workspace: options.workspace, reason })
          }
          const lock = yield* SessionLock.within(handoff.sessions)
          yield* Deadlines.preset(lock, handoff.deadline)
          return { ...(yield* makeSession(lock, Struct.omit(options, "id"))), message: () => Effect.void }
        }).pipe(provide)
      // A timed session, such as a host's own test of the guard, is no part of the run.
      return { open: (options) => (options.timed === undefined ? join(options) : ordinary.open(options)) }
    }),
  ).pipe(Layer.provide(Guard.layerWithoutParts), Layer.provideMerge(Guard.layerParts))
