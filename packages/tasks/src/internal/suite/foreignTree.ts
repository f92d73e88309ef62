/** The files of somebody else's repository, from which tasks are taken. */
import { redact } from "@eval-guard/base/Passwords"
import { defaults, Settings } from "@eval-guard/core/Settings"
import type { Sources } from "@eval-guard/core/Sources"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { dirname } from "node:path"
import * as TaskFiles from "../../TaskFiles.ts"
import * as Git from "../git.ts"
import { InvalidSuite, type SuiteFile } from "./file.ts"

export const foreignTree = (file: string, { commit, remotes }: SuiteFile["repository"], sources: Sources) =>
  Effect.gen(function* () {
    const given = yield* Effect.serviceOption(Settings)
    const settings = Option.isSome(given) ? yield* given.value.current : defaults
    const tree = yield* Git.treeOf(commit, {
      ...(yield* Git.chooseRemote(remotes, sources.remote ?? "", dirname(file))),
      proxy: sources.gitProxy ?? settings.gitProxy,
      stallSeconds: sources.stallSeconds ?? settings.stallSeconds,
    })
    const [link] = yield* TaskFiles.outwardLinks(tree)
    if (link === undefined) return tree
    return yield* new InvalidSuite({
      file: redact(file),
      reason: `its link ${link} leads out of the repository`,
    })
  })
