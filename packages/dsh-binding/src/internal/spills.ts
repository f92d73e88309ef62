/** DSH saves long output in the host's /tmp for the model to read. This puts it in the session's /tmp. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { randomBytes } from "node:crypto"
import * as fs from "node:fs/promises"
import { basename } from "node:path"
import { type Conversation, Conversations } from "./conversations.ts"
import type { Subprocess } from "./dsh.ts"
import { Found } from "./found.ts"
import { replaceMethod, runner } from "./hooks.ts"

const FOLDER = "/tmp/dsh-output"

export interface Service {
  /** Makes a command name its full output by a path that the session can read after the next `deliver`. */
  readonly follow: (conversation: Conversation, command: Subprocess) => Subprocess
  /** Copies into the session the output files named since the last call. A growing one is named again. */
  readonly deliver: (conversation: Conversation) => Effect.Effect<void>
}

export class Spills extends Context.Tag("eval-guard/dsh/Spills")<Spills, Service>() {}

const placeFor = (name: string): string => `${FOLDER}/${basename(name)}`

export const layer: Layer.Layer<Spills, never, Conversations | Found> = Layer.scoped(
  Spills,
  Effect.gen(function* () {
    const [{ ofCaller }, { spillStore }, run] = yield* Effect.all([Conversations, Found, runner])
    const named = new WeakMap<Conversation, ReadonlySet<string>>()

    if (spillStore !== undefined) {
      yield* replaceMethod(
        spillStore,
        "saveText",
        (save) =>
          async function (this: unknown, spill) {
            const conversation = ofCaller()
            if (conversation === undefined) return save.call(this, spill)
            const locator = placeFor(`${randomBytes(4).toString("hex")}-${basename(spill.suggestedName)}`)
            await run(
              Effect.flatMap(conversation.session, ({ writeFile }) => writeFile(locator, spill.content)),
            )
            return {
              locator,
              bytes: Buffer.byteLength(spill.content),
              retrievalHint: "Read parts of it, or search it.",
            }
          },
      )
    }

    return {
      follow: (conversation, command) => {
        for (const reader of [command.collected.stdout, command.collected.stderr]) {
          if (reader === undefined) continue
          const readFrom = reader.readFrom.bind(reader)
          reader.readFrom = (offset) => {
            const output = readFrom(offset)
            if (output.spillPath === undefined) return output
            named.set(conversation, new Set(named.get(conversation)).add(output.spillPath))
            return { ...output, spillPath: placeFor(output.spillPath) }
          }
        }
        return command
      },
      deliver: (conversation) =>
        Effect.gen(function* () {
          const paths = named.get(conversation) ?? []
          named.delete(conversation)
          for (const path of paths) {
            // A failure is ignored, since DSH deletes output that has grown past its limit.
            yield* Effect.all([conversation.session, Effect.tryPromise(() => fs.readFile(path))]).pipe(
              Effect.flatMap(([{ writeFile }, content]) => writeFile(placeFor(path), content)),
              Effect.ignore,
            )
          }
        }),
    }
  }),
)
