import * as Effect from "effect/Effect"
import * as DshPlugin from "eval-guard/DshPlugin"
import { UsageError } from "../failure.ts"
import * as Flags from "../flags.ts"
import { define } from "../subcommand.ts"
import { report } from "../terminal.ts"

const nextSteps = ({ profile, settingsProfile }: DshPlugin.Installed): string =>
  `Added to DSH's profile ${profile}. Restart DSH, then switch the guard on under Settings > Eval Guard, or with:
  eval-guard config --profile ${settingsProfile} set enabled true`

export const dsh = define({
  name: "dsh",
  inputs: { words: Flags.words, json: Flags.json },
  synopsis: "(install | remove) [PROFILE]",
  summary: "Add the plugin to a profile of DSH, or remove it.",
  details: "The profile is web by default. If dsh is not on PATH, set DSH_CHECKOUT to a checkout of DSH.",
  examples: ["dsh install", "dsh install headless", "dsh remove"],
  run: ({ words: [action, profile = "web", ...extra], json }) =>
    Effect.gen(function* () {
      if (extra.length > 0 || (action !== "install" && action !== "remove"))
        return yield* new UsageError({ message: "Give install or remove, and at most one profile." })
      if (action === "install") {
        yield* report(json, yield* DshPlugin.install(profile), nextSteps)
      } else {
        yield* DshPlugin.remove(profile)
        yield* report(json, { profile }, () => `Removed from DSH's profile ${profile}. Restart DSH.`)
      }
      return 0
    }),
})
