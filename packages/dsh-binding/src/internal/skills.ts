/** Only the workspace's own skills reach the model. DSH reads its bundled ones past its file system. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { isWithin, real } from "eval-guard/Paths"
import { type Conversation, Conversations } from "./conversations.ts"
import type { Skill } from "./dsh.ts"
import { Found } from "./found.ts"
import { replaceMethod } from "./hooks.ts"

const isInWorkspace = ({ peek }: Conversation, { resourceBase }: Skill): boolean => {
  const workspace = peek()?.workspace
  return (
    workspace !== undefined &&
    resourceBase?.path !== undefined &&
    isWithin(real(resourceBase.path), workspace)
  )
}

// DSH caches skills by the spelling of `cwd`, and its page fills that cache unguarded, so ours must differ.
const withOwnCacheKey = <Options extends { readonly cwd?: string }>(options: Options | undefined) => ({
  ...options,
  ...(options?.cwd !== undefined && { cwd: `${options.cwd}/.` }),
})

export const confineSkills: Effect.Effect<void, never, Conversations | Found | Scope.Scope> = Effect.gen(
  function* () {
    const [{ ofCaller }, { skills }] = yield* Effect.all([Conversations, Found])
    if (skills === undefined) return

    yield* replaceMethod(
      skills,
      "snapshot",
      (snapshot) =>
        async function (this: unknown, options) {
          const conversation = ofCaller()
          if (conversation === undefined) return snapshot.call(this, options)
          const found = await snapshot.call(this, withOwnCacheKey(options))
          return { ...found, skills: found.skills.filter((skill) => isInWorkspace(conversation, skill)) }
        },
    )
    yield* replaceMethod(
      skills,
      "get",
      (get) =>
        async function (this: unknown, name, options) {
          const conversation = ofCaller()
          if (conversation === undefined) return get.call(this, name, options)
          const skill = await get.call(this, name, withOwnCacheKey(options))
          return skill !== undefined && isInWorkspace(conversation, skill) ? skill : undefined
        },
    )
  },
)
