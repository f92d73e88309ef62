/** Proves a Harbor task, and records what its reference and its verifier download. */
import { inEnglish } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import { plural } from "@eval-guard/base/Text"
import * as Tree from "@eval-guard/base/Tree"
import * as Workspaces from "@eval-guard/core/Workspaces"
import { hasSolution } from "@eval-guard/evaluators/HarborAttempt"
import { hashOfTask } from "@eval-guard/evaluators/Snapshot"
import * as Recording from "@eval-guard/gateway/Recording"
import type { HarborTask, Task } from "@eval-guard/tasks/Task"
import * as TaskImages from "@eval-guard/tasks/TaskImages"
import * as Effect from "effect/Effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import type { Check, Expect } from "./checks.ts"
import { prepareContainer, workInImage } from "./imageWork.ts"
import * as Leaks from "./leaks.ts"

const SHARED =
  "The verifier runs in the agent's own image, where the agent is root and can replace bash or python. The result lists such changes. A separate verifier rules them out."

const attemptBy = (task: Task, harbor: HarborTask, kind: "none" | "reference") =>
  Effect.gen(function* () {
    const [agent, workspace] = [{ kind }, yield* Workspaces.temporary]
    yield* Storage.makeFolder(workspace)
    const working = Effect.gen(function* () {
      const container = yield* prepareContainer(task, harbor, agent, {})
      return { ...(yield* workInImage({ agent, container, workspace })), missed: container.missed() }
    })
    return { workspace, ...(yield* Effect.scoped(working)) }
  })

/** Only scripts count, since tests often keep their own copy of the data that the agent gets. */
const leaksInto = (task: Task, { environment, steps }: HarborTask) =>
  Effect.gen(function* () {
    const folders = [...new Set(["", ...steps.map(({ folder }) => folder)])].flatMap((each) => [
      join(each, "tests"),
      join(each, "solution"),
    ])
    const names = yield* Effect.forEach(
      folders.filter((each) => existsSync(join(task.folder, each))),
      (folder) =>
        Effect.map(Tree.scan(join(task.folder, folder)), (entries) =>
          entries
            .map(({ path }) => join(folder, path))
            .filter((path) => /\/(test\.sh|solve\.sh|test_outputs\.py)$/.test(path)),
        ),
    )
    const secrets = yield* Leaks.hiddenFiles(task.folder, names.flat())
    const inContext = existsSync(environment.context)
      ? yield* Leaks.findLeaks(environment.context, secrets)
      : []
    if (inContext.length === 0) return []
    // The build may leave them behind. Where the layers cannot be searched, the suspicion stands.
    return yield* TaskImages.ofEnvironment(environment).pipe(
      Effect.flatMap(({ layers }) => Effect.forEach(layers, (layer) => Leaks.findLeaks(layer, secrets))),
      Effect.match({ onSuccess: (found) => found.flat(), onFailure: () => inContext }),
      Effect.scoped,
    )
  })

export const validateInImage = (task: Task, harbor: HarborTask, expect: Expect) =>
  Effect.gen(function* () {
    const recording: Recording.Recording = { answers: new Map(), isOpen: true }
    const check = (name: Check["name"], kind: "none" | "reference") =>
      Effect.gen(function* () {
        const { workspace, fault, exitStatus, missed } = yield* attemptBy(task, harbor, kind)
        if (fault !== undefined)
          return {
            name,
            passed: false,
            detail: inEnglish("phrase" in fault ? fault.phrase : fault.reason),
          } satisfies Check
        // The reference has been verified once by now, so this grading shows that the recording suffices.
        if (kind === "reference" && harbor.steps.every(({ verifier }) => verifier.separate === undefined))
          recording.isOpen = false
        const found = yield* expect(name, workspace, kind === "reference")
        const remarks = [
          exitStatus ? `solve.sh exited with status ${exitStatus}` : "",
          missed.length > 0 ? `solve.sh could not download ${missed[0]}` : "",
        ]
        return found.passed
          ? found
          : { ...found, detail: [found.detail, ...remarks].filter(Boolean).join("; ") }
      }).pipe(Effect.scoped, Effect.provideService(Recording.InTheMaking, recording))

    const untouched = yield* check("untouchedFails", "none")
    const reference: Check = hasSolution(task, harbor)
      ? yield* check("referencePasses", "reference")
      : { name: "referencePasses", passed: false, detail: "it has no solution/solve.sh" }
    yield* Recording.save(yield* hashOfTask(task), {
      ...recording,
      needsLive: reference.passed ? recording.needsLive : undefined,
    })
    if (recording.answers.size > 0)
      yield* Progress.step(`Recorded ${plural(recording.answers.size, "download")}`)

    const leaks = yield* leaksInto(task, harbor)
    const clean: Check = {
      name: "nothingHiddenInWorkspace",
      passed: leaks.length === 0,
      detail: leaks.slice(0, 5).join("; "),
    }
    return {
      untouched,
      reference,
      clean,
      cheats: [],
      warnings: harbor.steps.some(({ verifier }) => verifier.separate === undefined) ? [SHARED] : [],
    }
  })
