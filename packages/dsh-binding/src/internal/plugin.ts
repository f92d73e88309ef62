/** The module that DSH loads. Disposing of it restores every method that it wrapped. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Schema from "effect/Schema"
import * as Backends from "eval-guard/Backends"
import * as RunHandoff from "eval-guard/RunHandoff"
import * as Runtime from "eval-guard/Runtime"
import * as Settings from "eval-guard/Settings"
import { PluginConfig } from "./config.ts"
import * as Conversations from "./conversations.ts"
import { Dsh, type PluginContext } from "./dsh.ts"
import { giveUpRun, reportFaults } from "./faults.ts"
import { confineFiles } from "./files.ts"
import * as Found from "./found.ts"
import * as Health from "./health.ts"
import { confineProcesses } from "./processes.ts"
import { reportReplies } from "./replies.ts"
import { serveApi } from "./routes.ts"
import { confineSkills } from "./skills.ts"
import * as Spills from "./spills.ts"
import { guardTools } from "./tools.ts"
import { keepTranscript } from "./transcript.ts"
import { guardTurns } from "./turns.ts"
import { READY_SERVICE } from "./versions.ts"

export const name = "eval-guard"
export const inject = ["agents", "tools", "subprocess", "fs"]

const guarding = (options: Parameters<typeof Conversations.layer>[0], turns: ReturnType<typeof guardTurns>) =>
  Layer.scopedDiscard(
    Effect.all([
      confineProcesses,
      confineFiles,
      confineSkills,
      guardTools,
      turns,
      reportReplies,
      keepTranscript,
    ]),
  ).pipe(
    Layer.provideMerge(Layer.merge(Health.layer, Spills.layer)),
    Layer.provideMerge(Conversations.layer(options)),
  )

const installed = (profile: string, hidden: ReadonlyArray<string>) =>
  Layer.scopedDiscard(serveApi(profile)).pipe(
    Layer.provide(guarding({ group: profile, hidden }, guardTurns())),
    Layer.provide(Runtime.layer()),
    Layer.provide([Settings.layer(profile), Found.layer()]),
  )

const inRun = (profileFolder: string) =>
  Layer.unwrapEffect(
    Effect.map(RunHandoff.read(), (handoff) =>
      Layer.scopedDiscard(reportFaults(handoff.deadline)).pipe(
        Layer.provide(guarding({}, guardTurns(giveUpRun))),
        Layer.provide(RunHandoff.layer(handoff)),
        Layer.provide([Backends.layerFrom(handoff.setup), Found.layer(profileFolder)]),
      ),
    ),
  )

export const apply = async (context: PluginContext, row: unknown): Promise<void> => {
  const config = Schema.decodeUnknownSync(PluginConfig)(row)
  const layer: Layer.Layer<never, unknown, Dsh> =
    "profileFolder" in config ? inRun(config.profileFolder) : installed(config.settingsProfile, config.hidden)
  const plugin = ManagedRuntime.make(Layer.provide(layer, Layer.succeed(Dsh, context)))
  context.effect(() => () => plugin.dispose())
  await plugin.runtime()
  context.provide(READY_SERVICE, {})
}
