/** Takes one container through a Harbor task's steps, and stores each step's layer as the submission. */
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import type { Grant } from "@eval-guard/core/Policy"
import * as Process from "@eval-guard/core/Process"
import type { ImageMount } from "@eval-guard/core/Sandbox"
import * as Downloads from "@eval-guard/gateway/Downloads"
import * as Recording from "@eval-guard/gateway/Recording"
import { grantOf, shown, USER } from "@eval-guard/images/Container"
import * as Layers from "@eval-guard/images/Layers"
import type { Shell } from "@eval-guard/images/Shell"
import { type HarborTask, secrets, type Step, type Task } from "@eval-guard/tasks/Task"
import * as TaskImages from "@eval-guard/tasks/TaskImages"
import * as Effect from "effect/Effect"
import { existsSync } from "node:fs"
import type { Server } from "node:net"
import { join } from "node:path"
import { handOver, LAYER, type StepRecord, type Verdict, writeRecord } from "./internal/harbor/files.ts"
import { say } from "./internal/harbor/phrases.ts"
import { awaitHealth, boot, checkUser, outliving, runIn, scriptArgv } from "./internal/harbor/shell.ts"
import { AGENT_MOUNTS, limitsOf, MAX_LAYER_BYTES, meetsMinimum, verify } from "./internal/harbor/verifier.ts"
import { tailOf } from "./internal/verifierLog.ts"
import { NoVerdict } from "./Kind.ts"
import { hashOfTask } from "./Snapshot.ts"

export { LAYER }

const SETUP_SECONDS = 600

export const hasSolution = ({ folder }: Task, { steps }: HarborTask): boolean =>
  steps.every((step) =>
    [step.folder, ""].some((each) => existsSync(join(folder, each, "solution", "solve.sh"))),
  )

/** Builds every image that the task needs, and gets ready what its container is given. Only the reference gets `/solution`. */
export const prepare = (task: Task, harbor: HarborTask, { isReference }: { readonly isReference: boolean }) =>
  Effect.gen(function* () {
    const [{ environment, steps }, scratch, taskHash] = [
      harbor,
      yield* Scratch.folder,
      yield* hashOfTask(task),
    ]
    const [image, recording, changes] = [
      yield* TaskImages.ofEnvironment(environment),
      yield* Recording.of(taskHash),
      yield* Layers.temporary,
    ]
    for (const { user, verifier } of steps) {
      const own = verifier.separate === undefined ? image : yield* TaskImages.ofEnvironment(verifier.separate)
      yield* Effect.forEach([image.config.user, user ?? "", verifier.user ?? own.config.user], checkUser)
      yield* TaskImages.withHostVariables({ ...verifier.separate?.env, ...verifier.env })
    }
    const [stepFiles, solution] = [shown("step", join(scratch, "step")), join(scratch, "solution")]
    yield* Effect.forEach([join(scratch, "step"), ...(isReference ? [solution] : [])], (folder) =>
      handOver(task, [], folder),
    )
    const downloads = isReference ? yield* Downloads.openRecorded(recording) : undefined
    const forReference: ReadonlyArray<ImageMount> =
      downloads === undefined
        ? []
        : [
            shown(Downloads.FOLDER, downloads.folder),
            { type: "writable", source: solution, path: "/solution" },
          ]
    const grant = {
      ...secrets(task),
      image: grantOf(image, { changes, mounts: [...AGENT_MOUNTS, stepFiles, ...forReference] }),
      env: yield* TaskImages.withHostVariables(environment.env),
      limits: limitsOf(environment),
    } satisfies Grant

    /** Gives the command that solves a step. Its downloads come from the task's recording. */
    const referenceFor = <E>(
      step: Step,
      session: { readonly listen?: (server: Server) => Effect.Effect<number, E> },
    ) =>
      Effect.gen(function* () {
        yield* handOver(
          task,
          [
            existsSync(join(task.folder, step.folder, "solution"))
              ? join(step.folder, "solution")
              : "solution",
          ],
          solution,
        )
        const proxy = downloads && (yield* downloads.serve(session))
        return {
          argv: outliving("/solution/solve.sh"),
          env: {
            DEBIAN_FRONTEND: "noninteractive",
            ...proxy,
            ...(yield* TaskImages.withHostVariables(harbor.solutionEnv)),
          },
        }
      })
    return {
      task,
      harbor,
      taskHash,
      image,
      recording,
      changes,
      grant,
      referenceFor,
      scratch,
      stepPath: stepFiles.path,
      missed: () => downloads?.missed() ?? [],
    }
  })
export type Prepared = Effect.Effect.Success<ReturnType<typeof prepare>>

/** The variable that makes a command the step's user's. */
export const userOf = ({ user }: Step): Readonly<Record<string, string>> =>
  user === undefined ? {} : { [USER]: user }

const setUp = <E>({ task, scratch, stepPath }: Prepared, shell: Shell<E>, step: Step) =>
  Effect.gen(function* () {
    const files = join(step.folder, "workdir")
    if (step.folder !== "" && existsSync(join(task.folder, files))) {
      yield* handOver(task, [files], join(scratch, "step"))
      const setup = existsSync(join(task.folder, files, "setup.sh")) ? " && ./setup.sh" : ""
      const outcome = yield* runIn(
        shell,
        outliving(`{ cp -R ${stepPath}/. .${setup}; }`),
        SETUP_SECONDS,
        userOf(step),
      )
      if (outcome.code !== 0)
        return yield* new NoVerdict({
          reason: say.setupFailed({ step: step.name, ending: Process.ending(outcome) }),
          output: tailOf(outcome.stdout.text),
        })
    }
    yield* awaitHealth(shell, step.healthcheck)
  })

/** Gives the reason if the layer is refused. */
const save = ({ changes }: Prepared, folder: string) =>
  Storage.makeFolder(folder).pipe(
    Effect.zipRight(
      Layers.perform(Layers.filesOf(changes), {
        action: "save",
        archive: join(folder, LAYER),
        maxBytes: MAX_LAYER_BYTES,
      }),
    ),
    Effect.as(undefined),
    Effect.catchTag("BadLayer", ({ message }) =>
      Effect.as(Storage.remove(join(folder, LAYER)), say.badLayer({ problem: message })),
    ),
  )

const passes = ({ rewards }: Verdict): boolean =>
  rewards !== undefined &&
  (rewards["reward"] === undefined ? Object.values(rewards) : [rewards["reward"]]).every(
    (value) => value >= 1,
  )

/**
 * A fresh container can be graded again, and no process of the agent's is in it. So the live one is used only if the
 * task is known to need it, or if that is not known and the agent has left processes.
 */
const needsLive = (
  prepared: Prepared,
  step: Step,
  layer: string,
  hasProcesses: boolean,
  isReference: boolean,
) =>
  Effect.gen(function* () {
    const { recording } = prepared
    if (step.verifier.separate !== undefined) return false
    if (!(isReference && recording.isOpen) || recording.needsLive) return recording.needsLive ?? hasProcesses
    return (recording.needsLive = !passes(yield* verify(prepared, step, { layer })))
  })

export interface Turns<E, R> {
  readonly shell: Shell<E>
  /** The folder that becomes the submission. */
  readonly submission: string
  readonly isReference: boolean
  /** Lets the agent work on a step, and says whether it may have another. Its clock has stopped when this returns. */
  readonly turn: (step: Step) => Effect.Effect<boolean, E, R>
}

/** It fails with `NoVerdict` if the container is not ready for the first turn, which no agent can have brought about. */
export const attempt = <E, R>(prepared: Prepared, { shell, submission, isReference, turn }: Turns<E, R>) =>
  Effect.gen(function* () {
    const { harbor, image, taskHash } = prepared
    let booted: string | undefined
    // A turn that runs out of time takes the container's processes with it.
    const start = Effect.suspend(() => {
      const [before, now] = [booted, (booted = shell.container?.()?.id)]
      return before === now ? Effect.void : boot(shell, image, harbor.environment)
    })

    for (const [index, step] of harbor.steps.entries()) {
      const [folder, layer] = [join(submission, step.folder), join(submission, step.folder, LAYER)]
      const record = (facts: Omit<StepRecord, "imageDigest">) =>
        writeRecord(folder, { imageDigest: image.digest, ...facts })
      const ready = yield* Effect.catchIf(
        Effect.as(Effect.zipRight(start, setUp(prepared, shell, step)), undefined),
        (error) => index > 0 && error instanceof NoVerdict,
        Effect.succeed,
      )
      if (ready instanceof NoVerdict) return yield* record({ notStarted: ready.reason })

      const mayGoOn = yield* turn(step)
      const { id = "", hasProcesses = false } = shell.container?.() ?? {}
      for (const { command, timeout_sec, user } of step.verifier.collect)
        yield* runIn(shell, scriptArgv(command), timeout_sec, user === undefined ? {} : { [USER]: user })
      const refused = yield* save(prepared, folder)
      if (refused !== undefined) return yield* record({ refused })

      const isLive = id === booted && (yield* needsLive(prepared, step, layer, hasProcesses, isReference))
      const verifyLive = verify(prepared, step, { live: id })
      const live = isLive
        ? yield* Effect.flatMap(verifyLive, (first) =>
            first.rewards === undefined ? verifyLive : Effect.succeed(first),
          )
        : undefined
      yield* record({ live: live && { taskHash, ...live } })
      if (!mayGoOn || step === harbor.steps.at(-1)) return
      if (
        step.minRewards !== undefined &&
        !meetsMinimum(step, live ?? (yield* verify(prepared, step, { layer })))
      )
        return
    }
  }).pipe(Effect.scoped)
