/** How a subcommand is declared, parsed and explained. */
import type { Args } from "@effect/cli/Args"
import * as CliConfig from "@effect/cli/CliConfig"
import * as Command from "@effect/cli/Command"
import * as CommandDescriptor from "@effect/cli/CommandDescriptor"
import * as HelpDoc from "@effect/cli/HelpDoc"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import * as NodeTerminal from "@effect/platform-node/NodeTerminal"
import * as Effect from "effect/Effect"
import type { Simplify } from "effect/Types"
import { stripVTControlCharacters } from "node:util"
import { type Failure, UsageError } from "./failure.ts"
import type { Flag } from "./flags.ts"
import { columns } from "./terminal.ts"

type Inputs = Readonly<Record<string, Args<unknown> | Flag<unknown>>>

export interface Definition<Given extends Inputs> {
  readonly name: string
  /** The subcommand's arguments and flags. */
  readonly inputs: Given
  /** What follows the name, such as `TASK DIR`. */
  readonly synopsis: string
  readonly summary: string
  readonly details?: string
  readonly examples: ReadonlyArray<string>
  /** Whether a command may follow `--`. It is never parsed, so its `--help` is its own. */
  readonly takesCommand?: boolean
  /** The exit status of every failure, where the usual ones could be mistaken for a child's. */
  readonly failureStatus?: number
  /** Runs the subcommand, and succeeds with the exit status. */
  readonly run: (
    input: Simplify<Command.Command.ParseConfig<Given>>,
    trailing: ReadonlyArray<string>,
  ) => Effect.Effect<number, Failure, FileSystem>
}

export interface Subcommand {
  readonly name: string
  readonly synopsis: string
  readonly summary: string
  readonly failureStatus: number | undefined
  readonly help: () => string
  readonly execute: (
    args: ReadonlyArray<string>,
    trailing: ReadonlyArray<string>,
  ) => Effect.Effect<number, Failure>
}

const config = CliConfig.make({ isCaseSensitive: true, showTypes: false, showBuiltIns: false })

const plain = (doc: HelpDoc.HelpDoc): string => stripVTControlCharacters(HelpDoc.toAnsiText(doc)).trim()

const hasHelp = (input: object): input is Flag<unknown> => "help" in input

export const define = <Given extends Inputs>(definition: Definition<Given>): Subcommand => {
  const { name, inputs, synopsis, summary, details, examples, failureStatus } = definition
  const flags = Object.values(inputs).flatMap((input) => (hasHelp(input) ? input.help : []))
  const misuse = (problem: string): UsageError =>
    new UsageError({ message: `${problem.replace(/\.$/, "")}. See \`eval-guard ${name} --help\`.` })

  // The parser would take a mistyped flag for an argument.
  const checkFlags = (args: ReadonlyArray<string>): Effect.Effect<void, UsageError> => {
    const known = flags.map(([spelling]) => spelling.split(" ")[0])
    const given = args.filter((arg) => /^(--|-[a-z])/i.test(arg)).map((arg) => arg.split("=")[0])
    const unknown = given.find((flag) => !known.includes(flag))
    if (unknown !== undefined) return misuse(`${name} has no flag ${unknown}`)
    const lists = known.filter((_, index) => flags[index]?.[0].endsWith("..."))
    const repeated = given.find((flag, index) => given.indexOf(flag) !== index && !lists.includes(flag))
    return repeated === undefined ? Effect.void : misuse(`${repeated} is given twice`)
  }

  return {
    name,
    synopsis,
    summary,
    failureStatus,
    help: () =>
      [
        `Usage: eval-guard ${name} ${synopsis}`.trim(),
        details === undefined ? summary : `${summary}\n${details}`,
        ...(flags.length === 0 ? [] : [`Flags:\n${columns(flags, "  ")}`]),
        `Examples:\n${examples.map((example) => `  eval-guard ${example}`).join("\n")}`,
      ].join("\n\n"),
    execute: (args, trailing) =>
      Effect.gen(function* () {
        yield* checkFlags(args)
        if (trailing.length > 0 && definition.takesCommand !== true)
          return yield* misuse(`${name} takes nothing after --`)
        const parsed = yield* CommandDescriptor.parse(
          Command.make<string, Given>(name, inputs).descriptor,
          [name, ...args],
          config,
        ).pipe(Effect.mapError(({ error }) => misuse(plain(error))))
        if (parsed._tag === "BuiltIn") return yield* misuse("A flag lacks its value")
        if (parsed.leftover.length > 0)
          return yield* misuse(`${name} does not expect "${parsed.leftover[0]}"`)
        return yield* definition.run(parsed.value, trailing)
      }).pipe(Effect.provide([NodeFileSystem.layer, NodePath.layer, NodeTerminal.layer])),
  }
}
