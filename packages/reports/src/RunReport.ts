/** One run as one HTML page that needs nothing else. */
import { count, duration, plural } from "@eval-guard/base/Text"
import { refusalCount } from "@eval-guard/core/Audit"
import type { Work } from "@eval-guard/core/Evidence"
import type { Provenance } from "@eval-guard/evaluators/Result"
import * as Summary from "@eval-guard/evaluators/Summary"
import { nameOf, type Run } from "@eval-guard/runs/Run"
import * as RunFacts from "@eval-guard/runs/RunFacts"
import type { Details } from "@eval-guard/runs/Runs"
import { showChanges } from "./internal/diff.ts"
import type { Content } from "./internal/html.ts"
import { badge, cards, code, facts, page, remark, section, table, warning } from "./internal/parts.ts"
import { showResult } from "./internal/result.ts"
import { showTimeline } from "./internal/timeline.ts"
import { type Place, type Shown, showVerdict } from "./internal/verdict.ts"

export type { Place }

const showWork = (
  run: Run,
  { guarded, timeUsedSeconds, timeLimitMinutes, audit, breached, limitsReached, budgetReached }: Work,
): Content => [
  !guarded &&
    !breached &&
    warning(
      "Files changed while no guarded session was at work. This record does not account for all of the submission.",
    ),
  cards([
    ["Under the guard", guarded ? "yes" : breached ? "not in force" : "not wholly"],
    ["Time used", duration(timeUsedSeconds)],
    ["Time limit", timeLimitMinutes === null ? "none" : `${timeLimitMinutes} min`],
    ["Limits reached", limitsReached?.join(", ") ?? null],
    ["Refusals", count(refusalCount(audit))],
    ["Tokens in", run.usage && count(run.usage.inputTokens)],
    ["Of those cached", run.usage?.cachedTokens ? count(run.usage.cachedTokens) : null],
    ["Tokens out", run.usage && count(run.usage.outputTokens)],
    ["Cost", RunFacts.cost(run.usage) || null],
    ["Budget reached", budgetReached ?? null],
  ]),
  run.work?.gateway && facts(RunFacts.gateway(run)),
  audit.refusals.length > 0 &&
    table(
      ["Refused", "Target", "By", "Times"],
      audit.refusals.map(({ access, target, by, count: times }) => [
        badge(access, "bad"),
        code(target),
        by,
        times,
      ]),
    ),
  audit.unlisted > 0 && remark(`${plural(audit.unlisted, "more attempt")} came past the record's limit.`),
]

const showProvenance = (run: Run, provenance: Provenance): Content =>
  facts([
    ["Run", code(run.id)],
    ["Agent", code(nameOf(run.agent))],
    ["Task hash", code(provenance.taskHash)],
    ["Submission hash", provenance.submissionHash && code(provenance.submissionHash)],
    ["Agent hash", provenance.agentHash && code(provenance.agentHash)],
    ["Agent's version", run.work?.agent?.version ?? null],
    ["Agent's file hash", run.work?.agent ? code(run.work.agent.hash) : null],
    ["Seed", `${provenance.seed}${run.grading.full ? ", long schedule" : ""}`],
    ["Agent's exit status", run.exitStatus],
    ["Routine lookups refused", run.work && count(run.work.audit.probes)],
    ["Sandbox", `${provenance.backend}, recorder ${provenance.recorder}`],
    [
      "CPU",
      `${provenance.cpu.model}, ${plural(provenance.cpu.logicalCores, "logical core")}, ${provenance.cpu.architecture}`,
    ],
    ...Object.entries(provenance.toolchain),
    ["Graded", `${provenance.evaluatedAt}, by eval-guard ${provenance.version}`],
  ])

const showOthers = ({ otherResults }: Run): Content =>
  table(
    ["Graded", "Task hash", "Result"],
    otherResults.map((other) => [
      other.provenance.evaluatedAt,
      code(other.provenance.taskHash.slice(0, 12)),
      Summary.line(other),
    ]),
  )

export const html = (run: Shown, details: Details, place?: Place): string =>
  page(`${run.task}: run ${run.id}`, [
    showVerdict(run, details, place),
    run.result && section("Result", showResult(run.result, run.marks)),
    run.work && section("Work", showWork(run, run.work)),
    section(
      details.transcript ? "Transcript and timeline" : "Timeline",
      showTimeline(details.timeline, details.transcript ?? [], run.work?.audit.refusals ?? []),
    ),
    section("Changes", showChanges(details.changes)),
    run.result && section("Provenance", showProvenance(run, run.result.provenance)),
    run.otherResults.length > 0 && section("Other gradings of this snapshot", showOthers(run)),
  ])
