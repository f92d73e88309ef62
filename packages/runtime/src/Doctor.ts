/** Tests each sandbox on this machine, and checks the folders and the programs that tasks need. */
import { Locations } from "@eval-guard/base/Locations"
import * as Lock from "@eval-guard/base/Lock"
import * as Paths from "@eval-guard/base/Paths"
import * as Ripgrep from "@eval-guard/base/Ripgrep"
import * as Conformance from "@eval-guard/core/Conformance"
import { imagesOf, Sandbox } from "@eval-guard/core/Sandbox"
import { SelfTest } from "@eval-guard/core/SelfTest"
import type { Settings } from "@eval-guard/core/Settings"
import type { Sources } from "@eval-guard/core/Sources"
import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import { Catalog } from "@eval-guard/tasks/Catalog"
import * as Materials from "@eval-guard/tasks/Materials"
import * as Suite from "@eval-guard/tasks/Suite"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { join } from "node:path"
import * as GuardRuntime from "./GuardRuntime.ts"
import * as Plugins from "./Plugins.ts"
import * as Runtime from "./Runtime.ts"

export interface Finding {
  readonly subject: string
  readonly ok: boolean
  /** For a failure, its cause and its cure. */
  readonly detail: string
  /** A backend that does not work is no failure while another does, and neither is what only some tasks or agents need. */
  readonly isOptional?: true
}

const finding = <R>(
  subject: string,
  check: Effect.Effect<string, { readonly message: string }, R>,
): Effect.Effect<Finding, never, R> =>
  Effect.match(check, {
    onSuccess: (detail) => ({ subject, ok: true, detail }),
    onFailure: ({ message }) => ({ subject, ok: false, detail: message }),
  })

const checkFolder = (name: string, folder: string, variable: string): Effect.Effect<Finding> =>
  finding(
    `${name} folder`,
    Effect.mapBoth(Effect.scoped(Lock.tryAcquire(join(folder, "doctor.lock"))), {
      onSuccess: () => folder,
      onFailure: ({ message }) => ({
        message: `${message} Set ${variable} to a folder that you can write.`,
      }),
    }),
  )

const QUICK_CHECKS = Conformance.checks.filter(({ isQuick }) => isQuick)

const checkBackend = (name: string): Effect.Effect<Finding, never, Settings> =>
  finding(
    `${name} sandbox`,
    Effect.gen(function* () {
      const backend = yield* Sandbox
      yield* (yield* SelfTest).passed
      const verdicts = yield* Effect.forEach(
        QUICK_CHECKS,
        (check) =>
          Effect.mapError(check.run(backend), ({ message }) => ({
            message: `It is not so that ${check.name}. ${message}`,
          })),
        { concurrency: 2 },
      )
      const { recorder, totalMemory } = yield* backend.capabilities
      const passed = verdicts.filter((verdict) => verdict === "passed").length
      return `passed its self-test and ${passed} checks; recorder: ${recorder}; cgroup: ${totalMemory ? "delegated" : "none"}`
    }).pipe(Effect.provide(GuardRuntime.layer({ backend: name }))),
  )

const optional = Effect.map((found: Finding): Finding => (found.ok ? found : { ...found, isOptional: true }))

/** Only tasks with an image need this. */
const checkImages = optional(
  finding(
    "images",
    Effect.map(Effect.flatMap(Sandbox, imagesOf), ({ ids }) =>
      ids === undefined
        ? "they run with root as their only user; uidmap and ids in /etc/subuid and /etc/subgid give them more"
        : "they run with 65,536 users",
    ),
  ),
)

const checkGateway = optional(
  finding(
    "gateway",
    Effect.gen(function* () {
      const { name, capabilities } = yield* Sandbox
      if ((yield* capabilities).gateway) return "agents can run as they ship"
      return yield* Effect.fail({
        message: `the ${name} sandbox has none, so agents cannot run as they ship. Use bwrap.`,
      })
    }),
  ),
)

const present = (subject: string, path: string | undefined, otherwise: string): Effect.Effect<Finding> =>
  optional(
    finding(
      subject,
      path === undefined ? Effect.fail({ message: `missing. ${otherwise}` }) : Effect.succeed(path),
    ),
  )

/** Only some agents and suites need these. */
const checkExtras = Effect.gen(function* () {
  const onPath = (program: string): string | undefined => Paths.which(program, process.env["PATH"] ?? "")
  const ofSuites = (yield* Effect.orElseSucceed(Suite.shipped, () => [])).flatMap(({ name, needs }) =>
    needs.map((program) =>
      present(`${program}, for ${name}`, onPath(program), "docs/suites.md says what to install."),
    ),
  )
  return yield* Effect.all([
    present("npm", onPath("npm"), "It installs the shipped agents, and comes with Node."),
    present(
      "ripgrep",
      Option.getOrUndefined(Ripgrep.locate()),
      "Searching needs it. Install eval-guard with its optional packages.",
    ),
    ...ofSuites,
  ])
})

const checkTools = Effect.gen(function* () {
  const evaluator = yield* Evaluator
  const { tasks, problems } = yield* (yield* Catalog).list
  const [invalid, needs] = yield* Effect.partition(tasks, (task) =>
    Effect.map(evaluator.toolchain(task), (tools) =>
      [...tools].map(([tool, version]) => ({ tool, version, task: task.id })),
    ),
  )
  const tools = Object.values(Arr.groupBy(needs.flat(), ({ tool }) => tool)).map((uses): Finding => {
    const [{ tool, version }] = uses
    const cure = `needed by ${uses.map(({ task }) => task).join(", ")}. Install it: sudo apt-get install ${tool === "readelf" ? "binutils" : tool}`
    return { subject: tool, ok: version !== undefined, detail: version ?? `missing, and ${cure}` }
  })
  const faults = [...problems, ...invalid.map(({ message }) => message)]
  return [...tools, ...faults.map((detail): Finding => ({ subject: "task", ok: false, detail }))]
})

/** Tasks whose checks come out the same share a line. */
const checkSources = (sources: Sources) =>
  Effect.gen(function* () {
    const { tasks } = yield* (yield* Catalog).list
    const checks = tasks.flatMap((task) =>
      Object.entries(Materials.prerequisites(task, sources)).map(([program, check]) =>
        Effect.map(finding(program, check), (found) => ({ ...found, task: task.id })),
      ),
    )
    const alike = Arr.groupBy(yield* Effect.all(checks), ({ subject, detail }) => `${subject} ${detail}`)
    return Object.values(alike).map((group): Finding => {
      const [{ subject, ok, detail }] = group
      return { subject, ok, detail: ok ? detail : `${group.map(({ task }) => task).join(", ")}: ${detail}` }
    })
  })

export interface Options extends GuardRuntime.Options {
  readonly python?: string | undefined
}

/** Checks this machine. Without `backend`, every backend is tested. */
export const check = ({ backend, python }: Options = {}): Effect.Effect<
  ReadonlyArray<Finding>,
  GuardRuntime.RuntimeError,
  Settings
> =>
  Effect.gen(function* () {
    const { state, cache } = yield* Locations
    const folders = [
      yield* checkFolder("state", state, "EVAL_GUARD_HOME"),
      yield* checkFolder("cache", cache, "EVAL_GUARD_CACHE"),
    ]
    const candidates = backend === undefined ? yield* Plugins.backendNames : [backend]
    const sandboxes = yield* Effect.forEach(candidates, checkBackend)
    // Tools are tried where they will run: inside a sandbox.
    const working = candidates.find((_, index) => sandboxes[index]?.ok)
    const needs = yield* Effect.provide(
      Effect.all([
        working === undefined ? Effect.succeed([]) : Effect.all([checkGateway, checkImages, checkTools]),
        checkSources({ python }),
        checkExtras,
      ]),
      Runtime.layer({ backend: working }),
    )
    return [
      ...sandboxes.map((found): Finding =>
        found.ok || working === undefined ? found : { ...found, isOptional: true },
      ),
      ...folders,
      ...needs.flat(2),
    ]
  })
