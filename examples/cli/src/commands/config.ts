import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import * as Struct from "effect/Struct"
import * as Catalog from "eval-guard/Catalog"
import * as Paths from "eval-guard/Paths"
import * as Runtime from "eval-guard/Runtime"
import * as Settings from "eval-guard/Settings"
import { type Failure, UsageError } from "../failure.ts"
import * as Flags from "../flags.ts"
import { PROFILE } from "../guardLayers.ts"
import { define } from "../subcommand.ts"
import { columns, report } from "../terminal.ts"

type Key = keyof Settings.Values
type Value = Settings.Values[Key]

const KEYS = Record.keys(Settings.defaults)
const PATH_LISTS: ReadonlyArray<Key> = ["forbiddenPaths", "readablePaths", "plugins", "taskDirs"]
const WORDS_PER_LINE = 4

const keyNamed = (name: string | undefined): Effect.Effect<Key, UsageError> => {
  const key = KEYS.find((known) => known.toLowerCase() === name?.toLowerCase())
  const problem = name === undefined ? "Name a setting" : `There is no setting "${name}"`
  return key === undefined
    ? new UsageError({ message: `${problem}. The settings are: ${KEYS.join(", ")}.` })
    : Effect.succeed(key)
}

const itemsOf = (key: Key, words: ReadonlyArray<string>): ReadonlyArray<string> =>
  words
    .map((word) => word.trim())
    .filter((word) => word !== "")
    .map((word) => (PATH_LISTS.includes(key) ? Paths.absolute(word) : word))

/** Parses words as a setting's type. Any that do not fit stay text, for the schema to refuse. */
const valueOf = (key: Key, words: ReadonlyArray<string>): unknown => {
  const [example, text] = [Settings.defaults[key], words.join(" ").trim()]
  if (typeof example === "object") return itemsOf(key, words)
  if (typeof example === "boolean" && /^(true|on|yes|false|off|no)$/i.test(text))
    return /^(true|on|yes)$/i.test(text)
  return typeof example === "number" && text !== "" && !Number.isNaN(Number(text)) ? Number(text) : text
}

/** Performs an action, and succeeds with the keys of the settings to show afterwards. */
const perform = ([action = "list", name, ...words]: ReadonlyArray<string>): Effect.Effect<
  ReadonlyArray<Key>,
  Failure,
  Settings.Settings
> =>
  Effect.gen(function* () {
    const settings = yield* Settings.Settings
    const write = (key: Key, value: unknown) =>
      Settings.decodeChanges({ [key]: value }).pipe(Effect.flatMap(settings.update), Effect.as([key]))

    switch (action) {
      case "list":
        return KEYS
      case "get":
        return [yield* keyNamed(name)]
      case "set": {
        const key = yield* keyNamed(name)
        if (words.length === 0)
          return yield* new UsageError({ message: `Give ${key} a value, or "" for an empty list.` })
        return yield* write(key, valueOf(key, words))
      }
      case "add":
      case "remove": {
        const key = yield* keyNamed(name)
        const [present, given] = [(yield* settings.current)[key], itemsOf(key, words)]
        if (typeof present !== "object")
          return yield* new UsageError({ message: `${key} is not a list. Use set.` })
        const absent = action === "remove" ? given.find((item) => !present.includes(item)) : undefined
        if (absent !== undefined)
          return yield* new UsageError({ message: `${key} does not hold "${absent}".` })
        return yield* write(key, [
          ...present.filter((item) => !given.includes(item)),
          ...(action === "add" ? given : []),
        ])
      }
      case "reset": {
        const keys = yield* Effect.forEach([name, ...words], keyNamed)
        return yield* Effect.as(settings.reset(keys), keys)
      }
      case "task":
        // Only this action loads the plugins, so that the others can remove one that is broken.
        yield* Effect.flatMap(Catalog.Catalog, ({ find }) => find(name ?? "")).pipe(
          Effect.flatMap(settings.chooseTask),
          Effect.provide(Runtime.layer()),
        )
        return ["timeLimitEnabled", "timeLimitMinutes"] as const
      default:
        return yield* new UsageError({
          message: `config has no action "${action}". See \`eval-guard config --help\`.`,
        })
    }
  })

const linesOf = (value: Value): ReadonlyArray<string> => (typeof value === "object" ? value : [String(value)])

const rowsOf = (key: Key, value: Value): ReadonlyArray<ReadonlyArray<string>> => {
  const lines = Arr.chunksOf(linesOf(value), PATH_LISTS.includes(key) ? 1 : WORDS_PER_LINE).map((words) =>
    words.join(" "),
  )
  return (lines.join("") === "" ? ["(none)"] : lines).map((line, index) => [index === 0 ? key : "", line])
}

export const config = define({
  name: "config",
  inputs: {
    words: Flags.words,
    profile: Flags.valued(
      "profile",
      "NAME",
      `Whose settings. The command itself reads "${PROFILE}".`,
      Flags.Text,
    ),
    json: Flags.json,
  },
  synopsis:
    "[get KEY | set KEY VALUE... | add KEY VALUE... | remove KEY VALUE... | reset KEY... | task TASK]",
  summary: "Show or change settings.",
  details:
    "`task` writes a task's default time limit. The switches and minutes are for hosts: exec and run\nare always guarded, and take --minutes.",
  examples: [
    "config",
    "config add readablePaths ~/datasets",
    "config set unknownTools deny",
    "config reset toolBlacklist",
  ],
  run: ({ words, profile = PROFILE, json }) =>
    Effect.gen(function* () {
      const keys = yield* perform(words)
      const values = Settings.withoutPasswords(yield* (yield* Settings.Settings).current)
      const [only] = keys
      if (words[0] === "get" && only !== undefined) {
        yield* report(json, values[only], (value) => linesOf(value).join("\n"))
      } else {
        yield* report(json, Struct.pick(values, ...keys), () =>
          columns(keys.flatMap((key) => rowsOf(key, values[key]))),
        )
      }
      return 0
    }).pipe(Effect.provide(Settings.layer(profile))),
})
