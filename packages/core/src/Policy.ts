/** What agents and graded programs may reach, worked out from the settings and the machine. */
import { phraseError } from "@eval-guard/base/Errno"
import { Locations, ownPackage } from "@eval-guard/base/Locations"
import { absolute, isWithin, real as resolveLinks } from "@eval-guard/base/Paths"
import * as Phrase from "@eval-guard/base/Phrase"
import * as Services from "@eval-guard/base/Services"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { accessSync, constants, statSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join } from "node:path"
import { say } from "./internal/phrases.ts"
import * as Routine from "./internal/routine.ts"
import * as System from "./internal/system.ts"
import { SHARED_FOLDER, systemView } from "./internal/systemCopy.ts"
import { findPackageCopies, findToolchains } from "./internal/toolchains.ts"
import * as Tools from "./internal/tools.ts"
import type { Confinement, Denial, ImageRoot, Limits } from "./Sandbox.ts"
import { Settings, type Values } from "./Settings.ts"

export interface ImageGrant extends ImageRoot {
  /** The image's own environment. */
  readonly env: Readonly<Record<string, string>>
}

/** What one sandbox gets besides system programs, toolchains and the settings' readable paths. */
export interface Grant {
  readonly writable?: ReadonlyArray<string>
  readonly readOnly?: ReadonlyArray<string>
  /** These paths are hidden even inside a readable folder, as a task's folder must be. */
  readonly hidden?: ReadonlyArray<string>
  /** Python packages of which no installed copy may be readable, since they are the answer. */
  readonly hiddenPackages?: ReadonlyArray<string>
  /** Folders to put first on the PATH. Their interpreters are readable, like those on the host's. */
  readonly searchPath?: ReadonlyArray<string>
  readonly env?: Readonly<Record<string, string>>
  readonly limits?: Limits
  /** Takes the place of the system's programs and the toolchains. `searchPath` then comes last on its PATH. */
  readonly image?: ImageGrant | undefined
}

export class WorkspaceRefused extends Schema.TaggedError<WorkspaceRefused>()("WorkspaceRefused", {
  workspace: Schema.String,
  ...Phrase.Reason,
}) {
  get phrase(): Phrase.Phrase {
    return say.workspaceRefused({ workspace: this.workspace, reason: this.because ?? this.reason })
  }
  override get message(): string {
    return this.phrase.text
  }
}

export interface Service {
  readonly confinement: (grant: Grant) => Effect.Effect<Confinement>
  /** Refuses a workspace path that would give an agent our files or the system's. It need not exist. */
  readonly checkPlace: (workspace: string) => Effect.Effect<void, WorkspaceRefused>
  /** Like `checkPlace`, but the folder must exist. Returns its real path. */
  readonly checkWorkspace: (workspace: string) => Effect.Effect<string, WorkspaceRefused>
  /** Gives a test for whether the settings hide a workspace-relative path. Such paths are not graded. */
  readonly forbiddenIn: (workspace: string) => Effect.Effect<(path: string) => boolean>
  /** Says why a call is refused, if it is. Hosts hide the tools that are refused even with no `args`. */
  readonly toolRefusal: (tool: string, args?: unknown) => Effect.Effect<string | undefined>
  /** Gives a test for whether a denial under that confinement is a routine lookup, which honest tools make unasked. */
  readonly routineIn: (workspace: string, confinement?: Confinement) => (denial: Denial) => boolean
}

export class Policy extends Context.Tag("eval-guard/Policy")<Policy, Service>() {}

const MEBIBYTE = 1024 ** 2

/** A grant's own memory limit, as in grading, replaces both memory limits from the settings. */
export const limitsFor = (
  { workspaceMegabytes, memoryMegabytes, maxProcesses, temporaryMegabytes }: Values,
  granted: Limits = {},
): Limits => ({
  processes: maxProcesses,
  fileBytes: workspaceMegabytes * MEBIBYTE,
  temporaryBytes: temporaryMegabytes * MEBIBYTE,
  ...(memoryMegabytes > 0 &&
    (granted.memoryBytes ?? granted.residentBytes) === undefined && {
      memoryBytes: memoryMegabytes * MEBIBYTE,
      totalMemoryBytes: memoryMegabytes * MEBIBYTE,
    }),
  ...granted,
})

/** The sandbox has its own copy of these folders. Granting one of them would expose the host's. */
const PRIVATE_TO_SANDBOX = ["/tmp", "/proc", "/dev", "/run"]

/** The parts of our package that the host runs or keeps secret. A folder beside them may be a workspace. */
const PACKAGE_PARTS = ["bin", "dist", "native", "node_modules", "packages", "scripts", ".git"]

const toolRefusal = (settings: Values, tool: string, args: unknown): string | undefined => {
  if (settings.toolBlacklist.some((pattern) => Tools.matches(pattern, tool))) {
    return `The tool ${tool} is not available in this evaluation.`
  }
  if (Tools.asksForMoreRights(args)) {
    return "Wider access is never granted in this evaluation. Call the tool without sandbox_permissions."
  }
  return settings.unknownTools === "deny" && !Tools.isKnown(tool)
    ? `The tool ${tool} is unknown to the guard, and unknown tools are refused.`
    : undefined
}

/** Resolves each path once, for one decision. Links may change before the next. */
const makeResolver = () => {
  const known = new Map<string, string>()
  const real = (path: string): string => {
    const found = known.get(path) ?? resolveLinks(path)
    known.set(path, found)
    return found
  }
  return {
    real,
    realPaths: (paths: ReadonlyArray<string>): ReadonlyArray<string> =>
      paths.map((path) => real(absolute(path))),
    isWithinAny: (path: string, folders: ReadonlyArray<string>): boolean =>
      folders.some((folder) => isWithin(real(path), folder)),
  }
}

const hostVariables = (passes: (name: string) => boolean): Readonly<Record<string, string>> =>
  Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      value !== undefined && passes(name) ? [[name, value]] : [],
    ),
  )

const inImage = (
  grant: Grant,
  { env, ...image }: ImageGrant,
  values: Values,
  secrets: ReadonlyArray<string>,
): Confinement => ({
  image,
  writable: (grant.writable ?? []).map(absolute),
  readOnly: (grant.readOnly ?? []).map(absolute),
  hidden: secrets,
  secrets,
  env: {
    ...hostVariables((name) => name === "TERM" || values.allowedVariables.includes(name)),
    ...env,
    PATH: [env["PATH"], ...(grant.searchPath ?? [])].join(":"),
    ...grant.env,
  },
  limits: limitsFor(values, grant.limits),
})

const make: Effect.Effect<Service, never, Settings> = Effect.gen(function* () {
  const settings = yield* Settings
  const locations = yield* Locations
  const [state, cache, ourPackage] = [
    resolveLinks(locations.state),
    resolveLinks(locations.cache),
    resolveLinks(ownPackage.root),
  ]

  const confinement = (grant: Grant, values: Values): Confinement => {
    const { real, realPaths, isWithinAny } = makeResolver()
    const writable = (grant.writable ?? []).map(absolute)
    const secret = [
      state,
      cache,
      ourPackage,
      ...realPaths([...values.taskDirs, ...values.plugins, ...(grant.hidden ?? [])]),
    ]
    const forbidden = realPaths(values.forbiddenPaths)
    if (grant.image !== undefined) return inImage(grant, grant.image, values, [...secret, ...forbidden])
    const toolchains = findToolchains(grant.searchPath ?? [], process.env, realPaths(writable))
    const declared = values.readablePaths.map(absolute)
    const isSafeToShow = (path: string): boolean =>
      !isWithinAny(path, [...secret, ...realPaths(writable)]) &&
      !PRIVATE_TO_SANDBOX.some((folder) => isWithin(folder, real(path)))

    // A path in `readablePaths` may open up part of a forbidden one. A path that we detected may not.
    const system = systemView(cache, [...secret, ...forbidden, ...realPaths(writable)])
    const found = [
      ...System.SYSTEM_PATHS,
      ...(system?.uncopied ?? System.BARE_MINIMUM),
      ...toolchains.prefixes,
    ].filter((path) => !isWithinAny(path, forbidden))
    const readOnly = [
      ...[...found, ...declared].filter(isSafeToShow),
      ...(grant.readOnly ?? []).map(absolute),
    ]
    const reachable = realPaths([...readOnly, ...writable])
    const hiddenByDefault = [homedir(), ...System.PROJECT_FOLDERS, ...toolchains.hidden].filter(
      (path) => !reachable.includes(real(path)),
    )
    const credentials = System.credentialsIn(toolchains.prefixes).filter(
      (path) => !reachable.includes(real(path)),
    )
    const secrets = [
      ...secret,
      ...forbidden,
      // Another copy of this package holds the same hidden tests.
      ...[...readOnly, "/usr/local"].map((prefix) => join(prefix, "lib", "node_modules", "eval-guard")),
      ...findPackageCopies([...readOnly, "/usr/local"], grant.hiddenPackages ?? []),
    ]
    const searchPath = [...toolchains.searchPath, ...System.DEFAULT_SEARCH_PATH].filter((folder) =>
      isWithinAny(folder, reachable),
    )

    const passed = hostVariables(
      (name) => System.isPassedVariable(name) || values.allowedVariables.includes(name),
    )
    return {
      writable,
      readOnly: [...(system?.essentials ?? []), ...readOnly],
      hidden: [...secrets, ...hiddenByDefault, ...credentials],
      secrets,
      ...(system && { system: system.files }),
      env: {
        ...System.DEFAULT_VARIABLES,
        ...passed,
        PATH: [...new Set(searchPath)].join(":"),
        ...grant.env,
      },
      limits: limitsFor(values, grant.limits),
    }
  }

  const objectionTo = (workspace: string, values: Values): Phrase.Phrase | undefined => {
    const { realPaths, isWithinAny } = makeResolver()
    if (isWithin(state, workspace)) return say.holdsState({ path: state })
    if (isWithin(cache, workspace)) return say.holdsCache({ path: cache })
    if (isWithin(ourPackage, workspace)) return say.holdsPackage({ path: ourPackage })
    const isMadeByUs =
      isWithin(dirname(workspace), join(state, "workspaces")) ||
      dirname(dirname(workspace)) === join(state, "scratch")
    if (
      !isMadeByUs &&
      isWithinAny(workspace, [
        state,
        cache,
        SHARED_FOLDER,
        ...PACKAGE_PARTS.map((part) => join(ourPackage, part)),
      ])
    ) {
      return say.amongOwnFiles
    }
    if (
      realPaths([...System.PROGRAM_FOLDERS, ...PRIVATE_TO_SANDBOX, "/etc"]).some((path) =>
        isWithin(path, workspace),
      )
    ) {
      return say.systemFolder
    }
    const plugin = realPaths(values.plugins).find((path) => isWithin(path, workspace))
    if (plugin !== undefined) return say.holdsPlugin({ path: plugin })
    if (isWithinAny(workspace, realPaths(values.taskDirs))) return say.inTaskDirs
    return realPaths(values.forbiddenPaths).includes(workspace) ? say.isForbidden : undefined
  }

  const checkPlace: Service["checkPlace"] = (workspace) =>
    Effect.flatMap(settings.current, (values) => {
      const reason = objectionTo(resolveLinks(absolute(workspace)), values)
      return reason === undefined
        ? Effect.void
        : new WorkspaceRefused({ workspace, ...Phrase.because(reason) })
    })

  return {
    confinement: (grant) => Effect.map(settings.current, (values) => confinement(grant, values)),
    checkPlace,
    checkWorkspace: (workspace) =>
      Effect.gen(function* () {
        const path = resolveLinks(absolute(workspace))
        const stats = yield* Effect.try({
          try: () => {
            const found = statSync(path)
            if (found.isDirectory()) accessSync(path, constants.R_OK | constants.X_OK)
            return found
          },
          catch: (error) => new WorkspaceRefused({ workspace, ...Phrase.because(phraseError(error)) }),
        })
        if (!stats.isDirectory())
          return yield* new WorkspaceRefused({ workspace, ...Phrase.because(say.notFolder) })
        return yield* Effect.as(checkPlace(workspace), path)
      }),
    forbiddenIn: (workspace) =>
      Effect.map(settings.current, ({ forbiddenPaths }) => {
        const forbidden = new Set(makeResolver().realPaths(forbiddenPaths))
        return (path) => forbidden.has(join(workspace, path))
      }),
    toolRefusal: (tool, args) => Effect.map(settings.current, (values) => toolRefusal(values, tool, args)),
    routineIn: (workspace, granted) =>
      (granted?.image === undefined ? Routine.inSurroundings : Routine.inImage)({
        workspace,
        secrets: granted?.secrets ?? [state, cache, ourPackage],
        readOnly: granted?.readOnly ?? System.PROGRAM_FOLDERS,
        systemFiles: granted?.system?.paths ?? [],
      }),
  }
})

export const layer: Layer.Layer<Policy, never, Settings> = Layer.effect(Policy, make)

export const orDefault = Services.orDefault(Policy, layer)
