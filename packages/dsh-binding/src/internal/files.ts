/** Sends an agent's every use of DSH's file system through the guard: its file tools, its instructions, its skills. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import { type Conversation, Conversations } from "./conversations.ts"
import type { FileSystem } from "./dsh.ts"
import { fileOperations, isAbsent, type Work } from "./fileOperations.ts"
import { Found } from "./found.ts"
import { replaceMethod, runner } from "./hooks.ts"
import { TOUCH_NO_FILE } from "./versions.ts"

type Operation = (...args: never) => Work<unknown>

export const confineFiles: Effect.Effect<void, never, Conversations | Found | Scope.Scope> = Effect.gen(
  function* () {
    const [{ ofCaller }, { fileSystem, fileError }, run] = yield* Effect.all([Conversations, Found, runner])
    if (fileSystem === undefined) return
    const originals = Object.getOwnPropertyDescriptors<object>(fileSystem)

    const inDshTerms = (error: Error): Error =>
      Predicate.hasProperty(error, "_tag")
        ? fileError(error.message, isAbsent(error) ? "FS_NOT_FOUND" : "FS_PERMISSION_DENIED")
        : error

    const perform = (
      { session }: Conversation,
      instance: FileSystem,
      name: string,
      args: ReadonlyArray<unknown>,
    ) =>
      Effect.flatMap(session, (open): Work<unknown> => {
        const operations: Readonly<Record<string, Operation>> = fileOperations(
          open,
          Object.create(instance, originals),
          fileError,
        )
        const operation = operations[name]
        // Later releases of DSH can also watch, patch, move and delete, and those operations are refused.
        const refusal = `eval-guard does not know the operation ${name}. Use the shell.`
        const work: Work<unknown> | undefined = operation && Reflect.apply(operation, undefined, args)
        return work ?? Effect.fail(fileError(refusal, "FS_PERMISSION_DENIED"))
      }).pipe(Effect.scoped, Effect.mapError(inDshTerms))

    for (const [name, { value: original }] of Object.entries(originals)) {
      if (!Predicate.isFunction(original) || TOUCH_NO_FILE.includes(name)) continue
      const methods: Record<string, unknown> = Object(fileSystem)
      yield* replaceMethod(
        methods,
        name,
        () =>
          function (this: FileSystem, ...args: ReadonlyArray<unknown>): unknown {
            const conversation = ofCaller()
            if (conversation === undefined) return Reflect.apply(original, this, args)
            const outcome = run(perform(conversation, this, name, args))
            // An unknown method may be a synchronous one, whose caller leaves a rejection to end all of DSH.
            outcome.catch(() => {})
            return outcome
          },
      )
    }
  },
)
