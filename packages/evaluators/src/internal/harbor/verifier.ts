/** Runs one step's verifier: beside the agent's live container, in a fresh one with its layer, or in one of its own. */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Process from "@eval-guard/core/Process"
import type { ImageMount, ImageRoot, Limits } from "@eval-guard/core/Sandbox"
import * as Downloads from "@eval-guard/gateway/Downloads"
import type { Recording } from "@eval-guard/gateway/Recording"
import { grantOf, shown, USER } from "@eval-guard/images/Container"
import type { Image } from "@eval-guard/images/Image"
import * as Layers from "@eval-guard/images/Layers"
import { openShell } from "@eval-guard/images/Shell"
import type { Environment, HarborTask, Step, Task } from "@eval-guard/tasks/Task"
import * as TaskImages from "@eval-guard/tasks/TaskImages"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { chmodSync, existsSync } from "node:fs"
import { join } from "node:path"
import { MEBIBYTE } from "../isolation.ts"
import { say as script } from "../script/phrases.ts"
import { parseReward } from "../script/reward.ts"
import { handOver, type Verdict } from "./files.ts"
import { say } from "./phrases.ts"
import { boot, checkUser, runIn, scriptArgv } from "./shell.ts"
import { WAYS_TO_VERIFIER } from "./tampering.ts"

/** As much as a snapshot may have. */
export const MAX_LAYER_BYTES = 4000 * MEBIBYTE
const MAX_REWARD_BYTES = 64 * 1024

/** The agent's container pins the paths at which a verifier beside it mounts, and has a reward folder that nobody reads. */
export const AGENT_MOUNTS: ReadonlyArray<ImageMount> = [
  ...["/tests", "/logs", "/logs/agent", "/logs/artifacts"].map((path) => ({ type: "pinned", path }) as const),
  { type: "private", path: "/logs/verifier" },
]

export interface Setting {
  readonly task: Task
  readonly harbor: HarborTask
  readonly image: Image
  readonly recording: Recording
}

export type Place = { readonly layer: string } | { readonly live: string }

export const limitsOf = ({ memoryMegabytes }: Environment): Limits =>
  memoryMegabytes === undefined
    ? {}
    : { totalMemoryBytes: memoryMegabytes * MEBIBYTE, memoryBytes: memoryMegabytes * MEBIBYTE }

const restore = (archive: string) =>
  Effect.tap(Layers.temporary, (changes) =>
    Layers.perform(Layers.filesOf(changes), {
      action: "restore",
      archive,
      maxBytes: MAX_LAYER_BYTES,
      keepsSetId: true,
    }),
  )

/** Of all that the agent did, only the artifacts cross into the verifier's own container. */
const carryArtifacts = ({ image }: Setting, { artifacts }: Step, layer: string, own: Image) =>
  Effect.gen(function* () {
    const [archive, changes] = [join(yield* Scratch.folder, "artifacts.tar"), yield* Layers.temporary]
    const paths = [...artifacts, { source: "/logs/artifacts", exclude: [] }].map((each) => ({
      ...each,
      source: join(each.source.startsWith("/") ? "/" : image.config.workdir, each.source),
    }))
    yield* Layers.perform(
      { layers: image.layers, changes: yield* restore(layer) },
      { action: "collect", noLinksThrough: WAYS_TO_VERIFIER, archive, paths, maxBytes: MAX_LAYER_BYTES },
    )
    yield* Layers.perform(
      { layers: own.layers, changes },
      { action: "add", archive, into: "/", maxBytes: MAX_LAYER_BYTES },
    )
    return changes
  })

const readReward = (folder: string, outcome: Process.Outcome, seconds: number) =>
  Effect.gen(function* () {
    const fault = (what: Phrase) => Either.left(script.fault({ what }))
    if (outcome.timedOut) return fault(script.timedOut({ seconds }))
    if (outcome.signal !== null) return fault(Process.ending(outcome))
    const file = ["reward.json", "reward.txt"]
      .map((name) => join(folder, name))
      .find((path) => existsSync(path))
    if (file === undefined) return fault(say.noReward({ ending: Process.ending(outcome) }))
    const text = yield* Effect.either(
      Storage.readText(file, { maxBytes: MAX_REWARD_BYTES, followLink: false }),
    )
    return Either.isLeft(text)
      ? fault(script.rewardUnreadable({ reason: text.left.because ?? text.left.reason }))
      : Either.mapLeft(parseReward(text.right), (what) => script.fault({ what }))
  })

export const verify = (setting: Setting, step: Step, place: Place) =>
  Effect.gen(function* () {
    const [{ task, harbor, recording }, { separate, seconds, ...verifier }] = [setting, step.verifier]
    const [environment, image] =
      separate === undefined
        ? [harbor.environment, setting.image]
        : [separate, yield* TaskImages.ofEnvironment(separate)]
    const [scratch, downloads, user] = [
      yield* Scratch.folder,
      yield* Downloads.openRecorded(recording),
      verifier.user ?? image.config.user,
    ]
    const [tests, rewards] = [join(scratch, "tests"), join(scratch, "rewards")]
    yield* checkUser(user)
    yield* Progress.step("live" in place ? say.runningLive : script.running)
    yield* Storage.makeFolder(rewards)
    chmodSync(rewards, 0o777)
    if (!separate?.holdsTests) yield* handOver(task, ["tests", join(step.folder, "tests")], tests)

    const own: ReadonlyArray<ImageMount> = [
      shown(Downloads.FOLDER, downloads.folder),
      ...(separate?.holdsTests ? [] : [{ type: "writable", source: tests, path: "/tests" } as const]),
      { type: "writable", source: rewards, path: "/logs/verifier" },
    ]
    const env = yield* TaskImages.withHostVariables(environment.env)
    const open = (root: Omit<ImageRoot, "layers">) =>
      openShell({ image: grantOf(image, root), env, limits: limitsOf(environment) }, image)
    // The entrypoint may start what the agent has written, so it gets no nearer to the verifier than the agent did.
    const startFresh = (layer: string) =>
      Effect.gen(function* () {
        const changes = yield* separate === undefined
          ? restore(layer)
          : carryArtifacts(setting, step, layer, image)
        const container = yield* open({ changes, mounts: AGENT_MOUNTS })
        yield* boot(container, image, environment)
        return container.container?.()?.id ?? ""
      })
    const shell = yield* open({
      beside: "live" in place ? place.live : yield* startFresh(place.layer),
      mounts: own,
    })

    const variables = {
      ...(yield* downloads.serve(shell)),
      ...(yield* TaskImages.withHostVariables(verifier.env)),
      [USER]: user,
    }
    const outcome = yield* runIn(
      shell,
      scriptArgv("chmod +x /tests/test.sh 2>/dev/null; exec /tests/test.sh 2>&1"),
      seconds,
      variables,
    )
    const found = yield* readReward(rewards, outcome, seconds)
    const output = `${outcome.stdout.text}${outcome.stderr.text}`
    const verdict: Verdict = {
      output,
      missed: downloads.missed(),
      ...(Either.isRight(found) ? { rewards: found.right } : { failure: found.left }),
    }
    return verdict
  }).pipe(
    Effect.scoped,
    Effect.catchTag("NoVerdict", ({ reason, output = "" }) =>
      Effect.succeed<Verdict>({ failure: reason, output, missed: [] }),
    ),
  )

export const meetsMinimum = ({ minRewards = {} }: Step, { rewards }: Verdict): boolean =>
  Object.entries(minRewards).every(([name, least]) => (rewards?.[name] ?? -Infinity) >= least)
