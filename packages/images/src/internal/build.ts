/** Builds a Dockerfile. Only the stages that its last one needs are built. */
import * as Paths from "@eval-guard/base/Paths"
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { Sandbox, SandboxUnavailable } from "@eval-guard/core/Sandbox"
import type { Settings } from "@eval-guard/core/Settings"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { chmodSync, existsSync } from "node:fs"
import { basename, join, resolve } from "node:path"
import { type Config, EMPTY, ImageError } from "../Image.ts"
import { type Instruction, parseDockerfile, scriptOf } from "./dockerfile.ts"
import { ARCHITECTURE } from "./manifest.ts"
import { pull } from "./pull.ts"
import * as Steps from "./steps.ts"
import type { Stage } from "./steps.ts"
import * as Store from "./store.ts"
import { assignmentsOf, expand, expandQuoted, type Variables, wordsOf } from "./words.ts"

export interface Recipe {
  /** The folder whose files the Dockerfile may copy. By default there are none. */
  readonly context?: string | undefined
  /** By default the context's own `Dockerfile`. */
  readonly text?: string | undefined
  /** Instructions that follow its last one. */
  readonly more?: string | undefined
  readonly timeoutSeconds: number
}

type Building<A> = Effect.Effect<
  A,
  ImageError | SandboxUnavailable | Storage.StorageError,
  Sandbox | Settings | Scope.Scope
>

const MAX_FILE_BYTES = 1024 * 1024
const MAX_LAYERS = 400
const SHOWN_CHARACTERS = 90

/** These say how Docker runs or describes an image. Harbor replaces the command, and has a health check of its own. */
const INERT = ["CMD", "EXPOSE", "HEALTHCHECK", "LABEL", "MAINTAINER", "STOPSIGNAL", "VOLUME"]

/** A cache is only there for speed, so the command runs as well without. */
const ALLOWED_FLAGS =
  /^(FROM platform=.*|(COPY|ADD) (from|chown|chmod|link)=.*|RUN (mount=(.*,)?type=cache(,.*)?|network=(default|host))|HEALTHCHECK .*)$/

const PLATFORM: Variables = Object.fromEntries(
  ["TARGET", "BUILD"].flatMap((side) => [
    [`${side}PLATFORM`, `linux/${ARCHITECTURE}`],
    [`${side}OS`, "linux"],
    [`${side}ARCH`, ARCHITECTURE],
  ]),
)

const refuse = (message: string): ImageError => new ImageError({ message })

interface Build {
  readonly context: string
  readonly ignore: string
  /** The arguments that stand before the first FROM. */
  readonly globals: Variables
  /** Gives an earlier stage by its name or number, or else the image of that name. */
  readonly source: (name: string) => Building<Stage>
}

const flagOf = ({ flags }: Instruction, name: string, variables: Variables): string | undefined =>
  flags.filter(([each]) => each === name).map(([, value]) => expand(value, variables))[0]

const copyInto = (
  stage: Stage,
  instruction: Instruction,
  variables: Variables,
  { context, ignore, source }: Build,
) =>
  Effect.gen(function* () {
    const words = (instruction.list ?? wordsOf(instruction.text)).map((word) => expand(word, variables))
    const [sources, destination] = [words.slice(0, -1), words.at(-1) ?? ""]
    const [from, chown, chmod] = ["from", "chown", "chmod"].map((name) =>
      flagOf(instruction, name, variables),
    )
    if (sources.length === 0) return yield* refuse("it needs a source and a destination")
    if (chmod !== undefined && !/^[0-7]{3,4}$/.test(chmod))
      return yield* refuse("--chmod takes an octal number here")
    if (sources.some((each) => /^(\w+:\/\/|git@)/.test(each)))
      return yield* refuse("adding from a URL is not supported, so download with RUN")
    const into = resolve(stage.config.workdir, destination)
    const options = {
      into,
      isFolder: /(^|\/)\.?$/.test(destination),
      mode: chmod === undefined ? undefined : Number.parseInt(chmod, 8),
      owner: chown ?? (from === undefined ? "0" : undefined),
      ignore: "",
    }

    if (instruction.heredocs.length > 0) {
      const folder = yield* Scratch.folder
      for (const { name, content, isQuoted } of instruction.heredocs) {
        yield* Storage.replace(
          join(folder, basename(name)),
          isQuoted ? content : expandQuoted(content, variables),
        )
        chmodSync(join(folder, basename(name)), 0o644)
      }
      return yield* Steps.copy(stage, folder, { ...options, patterns: ["*"] })
    }
    if (from !== undefined)
      return yield* Steps.copy(
        stage,
        { layers: (yield* source(from)).layers },
        { ...options, patterns: sources },
      )

    const archives = sources.filter(
      (each) => instruction.keyword === "ADD" && /\.(tar(\.\w+)?|tgz)$/.test(each),
    )
    const patterns = sources.filter((each) => !archives.includes(each))
    let added =
      patterns.length === 0 ? stage : yield* Steps.copy(stage, context, { ...options, ignore, patterns })
    for (const name of archives) {
      const archive = Paths.real(join(context, join("/", name)))
      if (!Paths.isWithin(archive, context) || !existsSync(archive))
        return yield* refuse(`there is no ${name}`)
      if (/\.(bz2|xz)$/.test(name)) return yield* refuse("only plain, gzip and zstd archives are unpacked")
      added = yield* Steps.addArchive(added, archive, into)
    }
    return added
  })

/** `args` are the stage's own arguments so far, which an ARG adds to. */
const apply = (stage: Stage, instruction: Instruction, args: Record<string, string>, build: Build) =>
  Effect.gen(function* () {
    const [{ keyword, text, list }, { config }] = [instruction, stage]
    const variables = { ...args, ...config.env }
    const configured = (changes: Partial<Config>, base = stage): Stage =>
      Steps.derive(base, changes, { config: { ...config, ...changes } })
    switch (keyword) {
      case "ARG":
        for (const [name, value = build.globals[name]] of assignmentsOf(text, variables))
          if (value !== undefined) args[name] = value
        return stage
      case "ENV": {
        const [, name, rest] = /^([^\s=]+)\s+(.*)$/s.exec(text) ?? []
        const pairs =
          name === undefined
            ? assignmentsOf(text, variables)
            : [[name, expand(rest ?? "", variables)] as const]
        if (pairs.some(([, value]) => value === undefined))
          return yield* refuse("each variable needs a value")
        return configured({
          env: { ...config.env, ...Object.fromEntries(pairs.map(([key, value = ""]) => [key, value])) },
        })
      }
      case "WORKDIR": {
        const workdir = resolve(config.workdir, expand(text, variables))
        return configured({ workdir }, yield* Steps.makeFolder(stage, workdir))
      }
      case "USER":
        return configured({ user: expand(text, variables) })
      case "SHELL":
        return list === undefined ? yield* refuse("it takes a JSON list") : configured({ shell: list })
      case "ENTRYPOINT":
        return configured({ entrypoint: list ?? [...config.shell, text] })
      case "RUN": {
        const script = scriptOf(instruction)
        const [, interpreter] = /^#!(.*)/.exec(script) ?? []
        const argv =
          interpreter === undefined
            ? [...config.shell, script]
            : [
                "/bin/sh",
                "-c",
                `printf %s "$0" > /dev/shm/script && exec ${interpreter} /dev/shm/script`,
                script,
              ]
        return yield* Steps.run(stage, list ?? argv, args)
      }
      case "ADD":
      case "COPY":
        return yield* copyInto(stage, instruction, variables, build)
      default:
        return INERT.includes(keyword) ? stage : yield* refuse("this instruction is not supported")
    }
  })

const SCRATCH: Stage = { digest: "scratch", layers: [], config: EMPTY }

const buildAll = (
  instructions: ReadonlyArray<Instruction>,
  file: string,
  context: string,
  ignore: string,
): Building<Stage & { readonly bases: ReadonlyArray<string> }> =>
  Effect.gen(function* () {
    const starts = instructions.flatMap(({ keyword }, index) => (keyword === "FROM" ? [index] : []))
    const globals: Record<string, string> = { ...PLATFORM }
    const preamble = instructions.slice(0, starts[0])
    if (starts.length === 0 || preamble.some(({ keyword }) => keyword !== "ARG"))
      return yield* refuse(`${file} must begin with FROM.`)
    for (const { text } of preamble)
      for (const [name, value] of assignmentsOf(text, globals)) if (value !== undefined) globals[name] = value

    const stages = starts.map((start, index) => instructions.slice(start, starts[index + 1]))
    const nameOf = ([from]: ReadonlyArray<Instruction>): string | undefined =>
      wordsOf(from?.text ?? "")[2]?.toLowerCase()
    const [built, bases] = [new Map<number, Stage>(), new Set<string>()]

    const buildStage = (index: number): Building<Stage> =>
      Effect.gen(function* () {
        const source: Build["source"] = (name) => {
          const earlier = stages
            .slice(0, index)
            .findLastIndex((each, number) => [nameOf(each), `${number}`].includes(name.toLowerCase()))
          if (earlier >= 0)
            return Effect.orElse(Effect.fromNullable(built.get(earlier)), () => buildStage(earlier))
          return name === "scratch"
            ? Effect.succeed(SCRATCH)
            : Effect.tap(pull(name, false), ({ digest }) => bases.add(digest))
        }
        const args: Record<string, string> = {}
        let stage = SCRATCH
        for (const instruction of stages[index] ?? []) {
          const { keyword, line, text, flags, heredocs } = instruction
          const shown = `${keyword} ${text.replace(/\s+/g, " ").slice(0, SHOWN_CHARACTERS)}`
          const step = Effect.gen(function* () {
            const unknown = flags.find(([name, value]) => !ALLOWED_FLAGS.test(`${keyword} ${name}=${value}`))
            if (unknown !== undefined) return yield* refuse(`--${unknown.join("=")} is not supported`)
            const open = heredocs.find(({ hasEnd }) => !hasEnd)
            if (open !== undefined)
              return yield* refuse(
                `its heredoc never ends: a line must hold ${open.name} alone, with no spaces`,
              )
            if (stage.layers.length >= MAX_LAYERS)
              return yield* refuse(`an image may have ${MAX_LAYERS} layers`)
            if (keyword !== "FROM")
              return yield* apply(stage, instruction, args, { context, ignore, globals, source })
            const platform = flagOf(instruction, "platform", globals) ?? `linux/${ARCHITECTURE}`
            if (!`${platform.replace("x86_64", "amd64")}/`.startsWith(`linux/${ARCHITECTURE}/`))
              return yield* refuse(`it is for ${platform}, and this machine is linux/${ARCHITECTURE}`)
            return yield* source(expand(wordsOf(text)[0] ?? "", globals))
          })
          if (["RUN", "COPY", "ADD"].includes(keyword)) yield* Progress.step(`Building: ${shown}`)
          stage = yield* Effect.catchTag(step, "BadLayer", "ImageError", ({ message }) =>
            refuse(
              message.startsWith(`In ${file}`)
                ? message
                : `In ${file}, line ${line} (${shown}): ${message.replace(/\.$/, "")}${message.includes("\n") ? "" : "."}`,
            ),
          )
        }
        built.set(index, stage)
        return stage
      })
    return { ...(yield* buildStage(stages.length - 1)), bases: [...bases] }
  })

export const build = ({ text, more = "", timeoutSeconds, ...recipe }: Recipe) =>
  Effect.gen(function* () {
    const context = Paths.real(recipe.context ?? (yield* Scratch.folder))
    const identity = Store.hashOf(text, more, yield* Tree.hash(context, { skip: () => false }))
    const stored = yield* Store.find(identity)
    if (stored !== undefined) return stored

    const read = (name: string) =>
      Storage.readText(join(context, name), { maxBytes: MAX_FILE_BYTES, followLink: false })
    const [source, ignore] = [
      text ?? (yield* read("Dockerfile")),
      yield* Storage.optional(read(".dockerignore")),
    ]
    const instructions = yield* Effect.promise(() => parseDockerfile(`${source}\n${more}`))
    const file = text === undefined ? join(context, "Dockerfile") : `the image for ${context}`
    const { digest, layers, config, bases } = yield* Effect.timeoutFail(
      buildAll(
        instructions,
        file,
        context,
        Option.getOrElse(ignore, () => ""),
      ),
      {
        duration: timeoutSeconds * 1000,
        onTimeout: () =>
          refuse(
            `Building ${file} took more than its ${timeoutSeconds} s. The finished steps are kept, so another try goes on from there.`,
          ),
      },
    )
    return yield* Store.remember(identity, {
      name: recipe.context === undefined ? "a changed image" : context,
      digest,
      layers,
      config,
      bases,
    })
  })
