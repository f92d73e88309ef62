/** Arguments and flags that several subcommands share. */
import * as Args from "@effect/cli/Args"
import * as HelpDoc from "@effect/cli/HelpDoc"
import * as Options from "@effect/cli/Options"
import * as ValidationError from "@effect/cli/ValidationError"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Backends from "eval-guard/Backends"
import * as Decoding from "eval-guard/Decoding"
import * as Settings from "eval-guard/Settings"

/** A flag carries its own lines of `--help`: for each spelling, such as `--seed N`, its description. */
export type Flag<A> = Options.Options<A> & { readonly help: ReadonlyArray<readonly [string, string]> }

export const toggle = (name: string, description: string): Flag<boolean> =>
  Object.assign(Options.boolean(name), { help: [[`--${name}`, description] as const] })

const decoded = <A, I>(name: string, schema: Schema.Schema<A, I>, text: string) =>
  Effect.mapError(Decoding.decode(schema, text), (problem) =>
    ValidationError.invalidValue(HelpDoc.p(`--${name}: ${problem}`)),
  )

/** A flag with a value gives `undefined` when it is left out. */
export const valued = <A, I>(
  name: string,
  placeholder: string,
  description: string,
  schema: Schema.Schema<A, I>,
): Flag<A | undefined> => {
  const option = Options.text(name).pipe(
    Options.mapEffect((text) => decoded(name, schema, text)),
    Options.optional,
    Options.map(Option.getOrUndefined),
  )
  return Object.assign(option, { help: [[`--${name} ${placeholder}`, description] as const] })
}

/** A flag that takes a list, with commas or by being given several times. Its spelling ends in `...`. */
export const repeated = <A, I>(
  name: string,
  placeholder: string,
  description: string,
  schema: Schema.Schema<A, I>,
): Flag<ReadonlyArray<A>> => {
  const option = Options.repeated(Options.text(name)).pipe(
    Options.mapEffect((texts) =>
      Effect.forEach(
        texts.flatMap((text) => text.split(",")),
        (text) => decoded(name, schema, text),
      ),
    ),
  )
  return Object.assign(option, { help: [[`--${name} ${placeholder}...`, description] as const] })
}

/** Makes one value of several flags. */
export const group = <const Flags extends Readonly<Record<string, Flag<unknown>>>>(flags: Flags) =>
  Object.assign(Options.all(flags), { help: Object.values(flags).flatMap(({ help }) => help) })

export const oneOf = <const Names extends ReadonlyArray<string>>(
  names: Names,
): Schema.Schema<Names[number]> => Decoding.expecting(names.join(" or "), Schema.Literal(...names))

export const Text = Decoding.expecting("some text", Schema.NonEmptyString)

export const numeric = (schema: Schema.Schema<number>): Schema.Schema<number, string> =>
  Schema.compose(Decoding.expecting("a number", Schema.NumberFromString), schema)

export const nonEmpty = (name: string): Args.Args<string> =>
  Args.text({ name }).pipe(
    Args.mapEffect((text) =>
      text === "" ? Effect.fail(HelpDoc.p(`${name} is empty`)) : Effect.succeed(text),
    ),
  )

export const task = nonEmpty("TASK")
export const dir = nonEmpty("DIR")
export const words = Args.repeated(Args.text({ name: "WORD" }))

export const json = toggle("json", "Print one JSON value on stdout.")
export const full = toggle("full", "Use the long schedule, in tasks that have one.")
export const backend = valued(
  "backend",
  "NAME",
  `The sandbox: ${Backends.NAMES.join(", ")} or a plugin's. By default the first that works.`,
  Text,
)
export const minutes = valued(
  "minutes",
  "N",
  "The time limit; fractions are allowed. By default the task's, if that is on.",
  numeric(Settings.Minutes),
)
export const limit = valued(
  "limit",
  "N",
  "With list: how many of the newest. The default is 20.",
  numeric(Schema.Int.pipe(Schema.positive())),
)
export const detach = toggle("detach", "Run it in the background, and print the job's id.")
