/** The ways in which the plugin attaches itself to DSH. Each is undone when the scope closes. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Runtime from "effect/Runtime"
import type * as Scope from "effect/Scope"
import { Dsh, type Events } from "./dsh.ts"

export const registering = (register: () => () => unknown): Effect.Effect<void, never, Scope.Scope> =>
  Effect.asVoid(Effect.acquireRelease(Effect.sync(register), (undo) => Effect.sync(undo)))

/** Adds a listener ahead of all others, so that it runs first and sees their final answer. */
export const listen = <Name extends keyof Events>(
  name: Name,
  listener: Events[Name],
): Effect.Effect<void, never, Dsh | Scope.Scope> =>
  Effect.flatMap(Dsh, (dsh) => registering(() => dsh.on(name, listener, { prepend: true })))

/** Wraps a method. If another plugin wraps ours in turn, ours stays after closing and passes calls on. */
export const replaceMethod = <Owner extends object, Name extends keyof Owner>(
  owner: Owner,
  name: Name,
  wrap: (original: Owner[Name]) => Owner[Name],
): Effect.Effect<void, never, Scope.Scope> =>
  registering(() => {
    const original = owner[name]
    const ours = (owner[name] = wrap(original))
    return () => {
      if (owner[name] === ours) owner[name] = original
    }
  })

type Run = <A, E>(effect: Effect.Effect<A, E>) => Promise<A>

/** Runs effects for DSH, which must get the error itself: it looks at classes and codes. */
export const runner: Effect.Effect<Run> = Effect.map(Effect.runtime(), (runtime) => async (effect) => {
  const exit = await Runtime.runPromiseExit(runtime, effect)
  if (Exit.isSuccess(exit)) return exit.value
  throw Cause.squash(exit.cause)
})
