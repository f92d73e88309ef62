/** Finds the classes of the running DSH that the plugin wraps. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import { createRequire } from "node:module"
import { pathToFileURL } from "node:url"
import type * as DSH from "./dsh.ts"

/** The plugin wraps prototypes, since presets make their own instances. One this DSH lacks is undefined. */
export interface Internals {
  readonly subprocesses: DSH.Subprocesses | undefined
  readonly sandbox: DSH.SandboxProvider | undefined
  readonly fileSystem: DSH.FileSystem | undefined
  readonly spillStore: DSH.SpillStore | undefined
  readonly skills: DSH.Skills | undefined
  readonly systemPrompt: DSH.SystemPrompt | undefined
  readonly toolRuntime: DSH.ToolRuntime | undefined
  /** The program behind grep and glob. It lies in DSH's own tree. */
  readonly ripgrep: string | undefined
  readonly fileError: (message: string, code: string) => Error
}

export class Found extends Context.Tag("eval-guard/dsh/Found")<Found, Internals>() {}

/** Imports DSH's modules: by name in an installed plugin, and otherwise from the profile's folder. */
const exportsFrom =
  (profileFolder: string | undefined) =>
  async (module: string, name: string): Promise<unknown> => {
    const load = async (specifier: string): Promise<unknown> =>
      profileFolder === undefined
        ? import(specifier)
        : import(pathToFileURL(createRequire(`${profileFolder}/`).resolve(specifier)).href)
    const exports = await load(`@deepseek-ai/dsh-${module}`).catch(() => undefined)
    return Predicate.hasProperty(exports, name) ? exports[name] : undefined
  }

const find = async (exportOf: ReturnType<typeof exportsFrom>): Promise<Internals> => {
  const prototypeOf = async <Service>(
    module: string,
    methods: ReadonlyArray<keyof Service>,
  ): Promise<Service | undefined> => {
    const hasMethods = (value: unknown): value is Service =>
      methods.every((name) => Predicate.hasProperty(value, name) && Predicate.isFunction(value[name]))
    const found = await exportOf(module, "default")
    const prototype: unknown = Predicate.isFunction(found) ? found.prototype : undefined
    return hasMethods(prototype) ? prototype : undefined
  }

  const [FsError, findRipgrep] = [
    await exportOf("fs", "FsError"),
    await exportOf("tool-fs-search", "resolveRgPath"),
  ]
  const ripgrep: unknown = Predicate.isFunction(findRipgrep)
    ? await Promise.resolve(findRipgrep()).catch(() => undefined)
    : undefined
  return {
    subprocesses: await prototypeOf<DSH.Subprocesses>("subprocess-local", ["spawn", "spawnTerminal"]),
    sandbox: await prototypeOf<DSH.SandboxProvider>("sandbox-local", ["confine"]),
    fileSystem: await prototypeOf<DSH.FileSystem>("fs-local", ["resolve", "stat", "writeText", "editText"]),
    spillStore: await prototypeOf<DSH.SpillStore>("spill-local", ["saveText"]),
    skills: await prototypeOf<DSH.Skills>("skill", ["snapshot", "get"]),
    systemPrompt: await prototypeOf<DSH.SystemPrompt>("system-prompt", ["assemble"]),
    toolRuntime: await prototypeOf<DSH.ToolRuntime>("tools", ["execute"]),
    ripgrep: Predicate.isString(ripgrep) ? ripgrep : undefined,
    fileError: (message, code) => {
      const error: unknown = Predicate.isFunction(FsError)
        ? Reflect.construct(FsError, [message, code])
        : undefined
      return error instanceof Error ? error : Object.assign(new Error(message), { code })
    },
  }
}

export const layer = (profileFolder?: string): Layer.Layer<Found> =>
  Layer.effect(
    Found,
    Effect.promise(() => find(exportsFrom(profileFolder))),
  )
