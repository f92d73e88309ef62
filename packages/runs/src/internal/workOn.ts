/** The first half of a run: all is made ready, the agent works, and its work is stored. */
import { Locations } from "@eval-guard/base/Locations"
import * as Paths from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import * as Policy from "@eval-guard/core/Policy"
import { decodeChanges, Settings } from "@eval-guard/core/Settings"
import type { Sources } from "@eval-guard/core/Sources"
import * as Workspaces from "@eval-guard/core/Workspaces"
import * as Evaluator from "@eval-guard/evaluators/Evaluator"
import { notGradedIn } from "@eval-guard/evaluators/Grading"
import { Gateway } from "@eval-guard/gateway/Gateway"
import { Catalog } from "@eval-guard/tasks/Catalog"
import { Installer, WorkspaceNotEmpty } from "@eval-guard/tasks/Installer"
import * as Materials from "@eval-guard/tasks/Materials"
import * as Task from "@eval-guard/tasks/Task"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Struct from "effect/Struct"
import { join } from "node:path"
import { type Agent, nameOf, type Run } from "../Run.ts"
import { Runs } from "../Runs.ts"
import type { WorkLimits } from "../WorkLimits.ts"
import { watchingDisk } from "./diskWatch.ts"
import { drive } from "./harness.ts"
import { prepareContainer, workInImage } from "./imageWork.ts"
import { type Needs as AgentNeeds, prepareAgent, type Prepared } from "./preparation.ts"
import { storeWork } from "./record.ts"
import type { Attach } from "./turn.ts"
import { checkAgent, work } from "./work.ts"

interface Grading {
  readonly seed?: number | undefined
  readonly full?: boolean | undefined
  readonly sources?: Sources | undefined
}

export interface Request extends Grading, AgentNeeds {
  readonly task: string | Task.Task
  /** An empty or absent folder. By default the run keeps one in the state folder. */
  readonly workspace?: string | undefined
  /** The time limit. The default is the task's limit, if that is switched on. */
  readonly minutes?: number | undefined
  readonly limits?: WorkLimits | undefined
  /** An id from `Runs.newId`, for a caller that must be able to find the run after a crash. */
  readonly id?: string | undefined
  /** How to start a command agent. By default it gets no input, and its output is dropped. */
  readonly attach?: Attach
  /** Receives what a harness prints. The run stores that output as well. */
  readonly onOutput?: (chunk: Uint8Array) => Effect.Effect<void>
}

/** Gives the workspace of a run that was given none. */
export const defaultWorkspace = (id: string): Effect.Effect<string> =>
  Effect.map(Locations, ({ state }) => join(Paths.real(state), "workspaces", id))

/** Attempts in an image are meant to be many, and to cost little while they wait. */
const RESERVE_BYTES = { workspace: 256 * 1024, image: 16 * 1024 }

type Place = Pick<Workspaces.Installation, "workspace" | "task" | "python">

export const describe = (
  { seed = Evaluator.DEFAULT_SEED, full = false }: Grading,
  facts: Pick<Run, "id" | "task" | "agent" | "model" | "startedAt">,
  { workspace, task, python }: Place,
): Run => ({
  ...facts,
  workspace,
  grading: { task, seed, full, python },
  work: null,
  exitStatus: null,
  usage: null,
  result: null,
  marks: null,
  otherResults: [],
})

/** Checks that grading can start, before anything is installed or a day of work is spent. */
const prepareGrading = (task: Task.Task, sources: Sources | undefined) =>
  Effect.zipRight(
    Effect.flatMap(Evaluator.Evaluator, ({ toolchain }) => toolchain(task)),
    Materials.obtainForGrading(task, sources),
  )

/** What the run asks for comes first, then what a Harbor task asks for, then the settings. */
const settingsFor = ({ harbor }: Task.Task, limits: WorkLimits = {}) =>
  Effect.gen(function* () {
    const { memoryMegabytes, storageMegabytes: workspaceMegabytes } = harbor?.environment ?? {}
    const given = [{ memoryMegabytes, workspaceMegabytes }, limits].map((each) =>
      Record.filter<string, unknown>(each, Predicate.isNotUndefined),
    )
    return { ...(yield* (yield* Settings).current), ...(yield* decodeChanges({ ...given[0], ...given[1] })) }
  })

/** A Harbor task has no starting files. Its workspace takes the layers of the attempt. */
const setOut = (task: Task.Task, place: string, sources: Sources | undefined) =>
  Effect.gen(function* () {
    if (task.harbor === undefined) {
      const { workspace, prompt } = yield* (yield* Installer).install({ task, workspace: place, sources })
      const installed = Option.getOrElse(yield* Workspaces.installation(workspace), (): Place => ({
        workspace,
        task: task.folder,
      }))
      return { installed, prompt }
    }
    const workspace = Paths.real(Paths.absolute(place))
    yield* (yield* Policy.Policy).checkPlace(workspace)
    const entries = yield* Storage.list(workspace)
    if (entries.length > 0) return yield* new WorkspaceNotEmpty({ workspace, entries })
    yield* Storage.makeFolder(workspace)
    return { installed: { workspace, task: yield* (yield* Catalog).referenceTo(task) }, prompt: task.prompt }
  })

export const workOn = ({ agent, attach, onOutput, sources, model, ...request }: Request) =>
  Effect.gen(function* () {
    const [task, runs] = [yield* (yield* Catalog).find(request.task), yield* Runs]
    const minutes = request.minutes ?? Task.minutes(task)
    if (minutes !== undefined) yield* decodeChanges({ timeLimitMinutes: minutes })
    const settings = yield* settingsFor(task, request.limits)
    yield* checkAgent(task, agent)
    const prepared: Prepared = yield* prepareAgent({ agent, model, gateway: request.gateway, sources })
    yield* prepareGrading(task, sources)
    const container =
      task.harbor && agent.kind !== "harness"
        ? yield* prepareContainer(task, task.harbor, agent, prepared)
        : undefined

    const id = request.id ?? (yield* runs.newId)
    yield* runs.hold(id)
    const { installed, prompt } = yield* setOut(
      task,
      request.workspace ?? (yield* defaultWorkspace(id)),
      sources,
    )
    const { workspace } = installed
    const stored: Agent = "name" in agent ? { kind: agent.kind, name: agent.name } : agent
    const startedAt = new Date(yield* Clock.currentTimeMillis).toISOString()
    const run = describe(
      request,
      { id, task: task.id, agent: stored, model: model ?? null, startedAt },
      installed,
    )
    yield* runs.save(run)

    const [skip, folder] = [yield* notGradedIn(workspace, task), runs.folder(id)]
    const identity = {
      name: nameOf(stored),
      version: (agent.kind === "installed" && agent.definition.version) || "unknown",
    }
    const gateway =
      prepared.gateway &&
      (yield* (yield* Gateway).open(prepared.gateway, {
        folder,
        identity: { sessionId: id, ...identity },
        minutes,
      }))
    const origin = agent.kind === "installed" && { agent: { ...identity, hash: agent.hash } }

    const disk = {
      runFolder: folder,
      workspace: container?.changes ?? workspace,
      megabytes: settings.workspaceMegabytes,
      reserveBytes: RESERVE_BYTES[container ? "image" : "workspace"],
    }
    const worked = yield* watchingDisk(disk, ({ megabytes, exceeded: until }) =>
      Effect.gen(function* () {
        const limits = {
          ...Struct.pick(settings, "memoryMegabytes", "maxProcesses"),
          workspaceMegabytes: megabytes,
        }
        const confined = {
          workspace,
          attach,
          prepared,
          gateway,
          until,
          limits: Policy.limitsFor({ ...settings, ...limits }),
        }
        const done =
          agent.kind === "harness"
            ? yield* drive({
                harness: agent,
                workspace,
                prompt,
                model: run.model,
                minutes,
                skip,
                logFile: join(folder, "harness.log"),
                limits,
                until,
                onOutput,
              })
            : container === undefined
              ? yield* work({ ...confined, agent, task, minutes, sources })
              : yield* workInImage({ ...confined, agent, container, minutes: request.minutes })
        return { ...done, work: { ...done.work, ...origin, limits } }
      }),
    )
    return { task, sources, run: yield* storeWork({ run, task, sources }, worked, skip) }
  })
