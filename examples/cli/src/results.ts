/** Results, laid out for a terminal. */
import { refusalCount, type Report } from "eval-guard/Audit"
import type { Result } from "eval-guard/Result"
import type { Run } from "eval-guard/Run"
import * as RunFacts from "eval-guard/RunFacts"
import * as Summary from "eval-guard/Summary"
import { plural } from "eval-guard/Text"
import { columns } from "./terminal.ts"

const REFUSALS_SHOWN = 10
const OUTPUT_LINES_SHOWN = 30

const renderRefusals = (report: Report): string => {
  const shown = report.refusals.slice(0, REFUSALS_SHOWN)
  const rows = shown.map(({ access, target, by, count: times }) => [
    access,
    target,
    `by ${by}`,
    times > 1 ? `${times} times` : "",
  ])
  const more = refusalCount(report) - shown.length
  return `Refused:\n${columns(rows, "  ")}${more > 0 ? `\n  and ${more} more` : ""}`
}

const renderOutput = (output: string): string => {
  const lines = output.trimEnd().split("\n")
  const more = lines.length > OUTPUT_LINES_SHOWN ? ["(--json has the rest)"] : []
  return [...lines.slice(0, OUTPUT_LINES_SHOWN), ...more].map((line) => `  | ${line}`).join("\n")
}

export const renderResult = (
  result: Result,
  moreFacts: ReadonlyArray<readonly [string, string]> = [],
): string => {
  const { figures, tables, notes } = Summary.of(result)
  const [{ provenance }, output] = [result, Summary.output(result)]
  const facts = [
    ["Work", Summary.work(provenance)],
    [
      "Graded",
      `seed ${provenance.seed}, ${provenance.backend}, ${plural(provenance.cpu.logicalCores, "CPU")} (${provenance.cpu.model})`,
    ],
    [
      "Hashes",
      `task ${provenance.taskHash.slice(0, 12)}, submission ${provenance.submissionHash?.slice(0, 12) ?? "unread"}`,
    ],
    ...(provenance.run === undefined ? [] : [["Run", provenance.run]]),
    ...moreFacts,
  ]
  return [
    `${result.task}: ${Summary.headline(result)}`,
    columns(
      figures.map(({ label, value }) => [label, value]),
      "  ",
    ),
    ...tables.map((table) => `${table.title}\n${columns([table.columns, ...table.rows], "  ")}`),
    notes.join("\n"),
    output === undefined ? "" : renderOutput(output),
    "audit" in provenance && refusalCount(provenance.audit) > 0 ? renderRefusals(provenance.audit) : "",
    columns(facts),
  ]
    .filter((section) => section !== "")
    .join("\n\n")
}

export const factsOf = (run: Run): ReadonlyArray<RunFacts.Fact> => [
  ...RunFacts.all(run),
  ["Workspace", run.workspace],
]

export const renderRun = (run: Run, result: Result): string => renderResult(result, factsOf(run))

/** The command succeeds whatever the score is, and fails only for an `error` result. */
export const exitStatusOf = (result: Result): number => (result.status === "error" ? 1 : 0)
