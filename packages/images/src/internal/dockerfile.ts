/** Reads a Dockerfile's instructions. Their words are expanded later, when the variables are known. */
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"

export interface Heredoc {
  readonly name: string
  readonly content: string
  /** With its name in quotes, its variables are not expanded. */
  readonly isQuoted: boolean
  /** Without a line that holds its name alone, it has no content. */
  readonly hasEnd: boolean
}

export interface Instruction {
  readonly line: number
  readonly keyword: string
  readonly flags: ReadonlyArray<readonly [name: string, value: string]>
  /** The arguments, on one line. */
  readonly text: string
  /** The arguments, if they are a JSON list. */
  readonly list: ReadonlyArray<string> | undefined
  readonly heredocs: ReadonlyArray<Heredoc>
}

/** Quoted text and arithmetic match too, so that a `<<` in those is passed over. */
const MARKER =
  /(?<![<\w])\d*<<(?<dash>-?)(?<gap>\s*)(?<quote>["']?)(?<name>[\w./-]+)\k<quote>|"(?:\\.|[^"\\])*"|'[^']*'|\$\(\(.*?\)\)|<<</g
const HIDDEN = "\uE000"

/** The library ends a heredoc wrongly if a line of it ends in a backslash, so it is shown none. */
const liftHeredocs = (source: string) => {
  const [lines, heredocs] = [source.split(/\r\n?|\n/), new Map<number, Array<Heredoc>>()]
  const isBlank = (index: number): boolean => /^\s*(#|$)/.test(lines[index] ?? "end")
  for (let first = 0, last = 0; first < lines.length; first = ++last) {
    if (isBlank(first)) continue
    while (last + 1 < lines.length && (isBlank(last) || /\\\s*$/.test(lines[last] ?? ""))) last++
    const header = lines
      .slice(first, last + 1)
      .filter((_, offset) => !isBlank(first + offset))
      .join("\n")
    // The library would take a comment within an instruction for arguments.
    for (let index = first; index < last; index++) if (isBlank(index)) lines[index] = "\\"
    const found: Array<Heredoc> = []
    for (const { groups = {} } of /^\s*(run|copy|add)\s/i.test(header) ? header.matchAll(MARKER) : []) {
      const { dash, gap, quote, name } = groups
      // Published Dockerfiles leave a `<< NAME` that nothing closes to the shell.
      if (name === undefined || (gap && !lines.slice(last + 1).some((line) => line.trim() === name))) continue
      const trimmed = (line: string): string => (dash ? line.replace(/^\t+/, "") : line)
      const closing = lines.findIndex((line, index) => index > last && trimmed(line) === name)
      const end = Math.max(closing, last)
      found.push({
        name,
        isQuoted: quote !== "",
        hasEnd: closing >= 0,
        content: lines
          .slice(last + 1, end)
          .map((line) => `${trimmed(line)}\n`)
          .join(""),
      })
      lines.fill("", last + 1, end + 1)
      last = end
    }
    heredocs.set(first, found)
  }
  return { text: lines.join("\n").replaceAll("<<", HIDDEN), heredocs }
}

const decodeList = Schema.decodeOption(Schema.parseJson(Schema.Array(Schema.String)))

export const parseDockerfile = async (source: string): Promise<ReadonlyArray<Instruction>> => {
  const { DockerfileParser, ModifiableInstruction } = await import("dockerfile-ast")
  const lifted = liftHeredocs(source)
  return DockerfileParser.parse(lifted.text)
    .getInstructions()
    .map((instruction) => {
      const [{ line }, text] = [
        instruction.getRange().start,
        (instruction.getArgumentsContent() ?? "").replaceAll(HIDDEN, "<<"),
      ]
      const flags = instruction instanceof ModifiableInstruction ? instruction.getFlags() : []
      return {
        line: line + 1,
        keyword: instruction.getKeyword(),
        flags: flags.map((flag) => [flag.getName(), flag.getValue() ?? ""] as const),
        text,
        list: Option.getOrUndefined(decodeList(text)),
        heredocs: lifted.heredocs.get(line) ?? [],
      }
    })
}

/** Gives the script that the shell gets for a RUN. */
export const scriptOf = ({ text, heredocs }: Instruction): string =>
  /^<<\S+$/.test(text) && heredocs[0] !== undefined
    ? heredocs[0].content
    : [`${text}\n`, ...heredocs.map(({ content, name }) => `${content}${name}\n`)].join("").trimEnd()
