/** The kind of Harbor's tasks. A submission holds a layer for each step that was taken. */
import { sum } from "@eval-guard/base/Statistics"
import * as Recording from "@eval-guard/gateway/Recording"
import { changesIn } from "@eval-guard/images/Contents"
import type { ImageError } from "@eval-guard/images/Image"
import type { BadLayer } from "@eval-guard/images/Layers"
import { openShell } from "@eval-guard/images/Shell"
import type { SourceError } from "@eval-guard/tasks/SourceError"
import type { HarborTask, Task } from "@eval-guard/tasks/Task"
import * as TaskImages from "@eval-guard/tasks/TaskImages"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Struct from "effect/Struct"
import { join } from "node:path"
import * as Attempt from "../../HarborAttempt.ts"
import { Broken, CannotGrade, type GradeError, NoVerdict } from "../../Kind.ts"
import type { ImageRecord } from "../../Result.ts"
import { script } from "../script/index.ts"
import type { Rewards } from "../script/reward.ts"
import { tailOf } from "../verifierLog.ts"
import { LAYER, readRecord, type Verdict } from "./files.ts"
import { say } from "./phrases.ts"
import { runIn } from "./shell.ts"
import { tamperingIn } from "./tampering.ts"
import { meetsMinimum, verify } from "./verifier.ts"

const URLS_SHOWN = 3

const harborOf = ({ harbor }: Task): Effect.Effect<HarborTask, CannotGrade> =>
  Effect.mapError(Effect.fromNullable(harbor), () => new CannotGrade({ reason: say.noAttempt }))

/** An agent can make its layer too large for the disk, or spoil the root of the next sandbox, so a control decides. */
const blamed = <A, R>(
  grading: Effect.Effect<A, GradeError | BadLayer | ImageError | SourceError, R>,
): Effect.Effect<A, GradeError, R> =>
  Effect.catchTags(grading, {
    BadLayer: ({ message }) => new NoVerdict({ reason: say.badLayer({ problem: message }) }),
    ImageError: ({ message }) => new NoVerdict({ reason: message }),
    SandboxUnavailable: ({ phrase }) => new NoVerdict({ reason: phrase }),
    SourceError: ({ phrase }) => new CannotGrade({ reason: phrase }),
  })

const combined = (scoredBy: HarborTask["scoredBy"], all: ReadonlyArray<Rewards>): Rewards => {
  const counted = scoredBy === "final" ? all.slice(-1) : all
  const names = new Set(
    (counted.some((each) => Object.keys(each).length > 0) ? counted : all).flatMap(Object.keys),
  )
  return Object.fromEntries(
    [...names].map((name) => [name, sum(counted.map((each) => each[name] ?? 0)) / counted.length]),
  )
}

export const harbor: typeof script = {
  ...Struct.omit(script, "tools", "files", "isRunnerFile"),
  name: "harbor",

  grade: ({ task, taskHash, submission, castDoubt, log, noteImage }) =>
    Effect.gen(function* () {
      const spec = yield* harborOf(task)
      const setting = {
        task,
        harbor: spec,
        image: yield* TaskImages.ofEnvironment(spec.environment),
        recording: yield* Recording.of(taskHash),
      }
      const { digest, layers, config } = setting.image
      let facts: ImageRecord = { digest }
      const note = (more: Partial<ImageRecord>) => noteImage((facts = { ...facts, ...more }))
      const scores: Array<Rewards> = []

      for (const step of spec.steps) {
        const [record, layer] = [
          Option.getOrUndefined(yield* readRecord(join(submission, step.folder))),
          join(submission, step.folder, LAYER),
        ]
        if (record === undefined && scores.length === 0)
          return yield* new CannotGrade({ reason: say.noAttempt })
        if (record?.refused !== undefined) return yield* new Broken({ reason: record.refused })
        if (record?.live !== undefined && record.live.taskHash !== taskHash)
          return yield* new CannotGrade({ reason: say.onlyLive })

        // A step that the agent could have reached, and did not, has earned nothing.
        const verdict: Verdict =
          record === undefined || record.notStarted !== undefined
            ? { rewards: {}, output: "", missed: [] }
            : (record.live ?? (yield* verify(setting, step, { layer })))
        if (record !== undefined && record.notStarted === undefined)
          yield* note({
            ...tamperingIn(yield* changesIn(layer, layers), config.env["PATH"] ?? ""),
            isShared: facts.isShared === true || step.verifier.separate === undefined,
            ...(record.live && { live: true }),
            ...(record.imageDigest !== digest && { workedIn: record.imageDigest }),
            missedDownloads: [...(facts.missedDownloads ?? []), ...verdict.missed],
          })
        yield* log(step.name === "" ? verdict.output : `[step ${step.name}]\n${verdict.output}`)
        const missed =
          verdict.missed.length === 0 ? undefined : say.missed({ urls: verdict.missed.slice(0, URLS_SHOWN) })
        if (missed !== undefined) yield* castDoubt(missed)
        if (verdict.rewards === undefined)
          return yield* new NoVerdict({
            reason: missed ?? verdict.failure ?? "",
            output: tailOf(verdict.output),
          })
        scores.push(verdict.rewards)
        if (step.name !== "")
          yield* note({ steps: [...(facts.steps ?? []), { name: step.name, rewards: verdict.rewards }] })
        if (!meetsMinimum(step, verdict)) break
      }
      return combined(spec.scoredBy, scores)
    }).pipe(blamed),

  makeControl: (task, submission) =>
    Effect.gen(function* () {
      const spec = yield* harborOf(task)
      const isReference = Attempt.hasSolution(task, spec)
      const prepared = yield* Attempt.prepare(task, spec, { isReference })
      const shell = yield* openShell(prepared.grant, prepared.image)
      yield* Attempt.attempt(prepared, {
        shell,
        submission,
        isReference,
        turn: (step) =>
          Effect.gen(function* () {
            if (!isReference) return true
            const { argv, env } = yield* prepared.referenceFor(step, shell)
            yield* runIn(shell, argv, 60 * (step.minutes ?? task.timeLimitMinutes), {
              ...env,
              ...Attempt.userOf(step),
            })
            return true
          }),
      })
      return isReference ? "reference" : "untouched"
    }).pipe(Effect.scoped, blamed),
}
