/** The opening of a run's page: who made the attempt, whether it passed, and what cut its work short. */
import { figure } from "@eval-guard/base/Text"
import type { Result } from "@eval-guard/evaluators/Result"
import * as Summary from "@eval-guard/evaluators/Summary"
import { nameOf, type Run, type State } from "@eval-guard/runs/Run"
import type { Details } from "@eval-guard/runs/Runs"
import { type Content, markup } from "./html.ts"
import { badge, code, printed, remark, verdictOf, warning } from "./parts.ts"

const LAST_LINES = 15

/** A run's place in a batch. */
export interface Place {
  /** The agent's name in the plan. */
  readonly agent: string
  readonly attempt: number
  /** The batch's page, relative to the run's. */
  readonly back: { readonly title: string; readonly href: string }
}

export type Shown = Run & { readonly state?: State }

const withoutResult = ({ state, work }: Shown): readonly [word: string, why: string] => {
  if (state === "running") return ["running", "It has not ended yet."]
  return work === null
    ? [
        "interrupted",
        "eval-guard was stopped or killed while the agent worked, so nothing was graded. A batch starts such an attempt afresh.",
      ]
    : [
        "not graded",
        "eval-guard was stopped or killed after the agent had finished. `eval-guard runs regrade` grades its work.",
      ]
}

const sentenceOn = (result: Result): string => {
  const { status, passed = null, threshold = null } = result
  const bar = threshold === null ? "" : ` A pass takes ${figure(threshold)}.`
  if (status === "error") return "It has no score: the task, the machine or the provider was at fault."
  if (status === "broken") return "It failed: the submission could not be built or measured."
  const said = Summary.of(result)
    .figures.slice(0, 2)
    .map(({ label, value }) => `${label}: ${value}.`)
    .join(" ")
  const figures = said.charAt(0).toUpperCase() + said.slice(1)
  return passed === null
    ? `This task has no pass. ${figures}`
    : `It ${passed ? "passed" : "failed"}. ${figures}${bar}`
}

const lastWords = ({ agent }: Run, { timeline, harnessOutput }: Details): Content => {
  const exit = agent.kind === "conversation" ? undefined : timeline.findLast((event) => event.type === "exit")
  const text = (
    agent.kind === "harness" ? harnessOutput : exit && `${exit.stdout ?? ""}${exit.stderr ?? ""}`
  )?.trimEnd()
  return text && printed(text.split("\n").slice(-LAST_LINES).join("\n"))
}

const troubles = (run: Run, details: Details): Content => {
  const { work, exitStatus } = run
  const wasStopped = work?.expired || work?.budgetReached || work?.limitsReached
  return [
    work?.expired && warning(`The agent was stopped at its time limit of ${work.timeLimitMinutes} min.`),
    work?.budgetReached && warning(`The agent reached its budget of ${work.budgetReached}.`),
    work?.limitsReached && warning(`The agent reached its limit on ${work.limitsReached.join(" and ")}.`),
    work?.unfinished && warning("The agent was still at work when the snapshot was taken."),
    Boolean(exitStatus) &&
      !wasStopped && [warning(`The agent ended with status ${exitStatus}.`), lastWords(run, details)],
    work === null && lastWords(run, details),
    details.changes?.files.length === 0 &&
      run.result?.passed === false &&
      warning("The agent changed no file."),
  ]
}

export const showVerdict = (run: Shown, details: Details, place: Place | undefined): Content => {
  const { task, agent, model, startedAt, result } = run
  const [word, tone] = result === null ? ([withoutResult(run)[0], "doubtful"] as const) : verdictOf(result)
  return [
    place && markup`<nav><a href="${place.back.href}">← ${place.back.title}</a></nav>`,
    markup`<h1>${task} ${badge(word, tone)} ${result?.stale && badge("stale", "doubtful")}</h1>`,
    remark([
      place ? markup`<b>${place.agent}</b>` : code(nameOf(agent)),
      model !== null && ` with ${model}`,
      place && `, attempt ${place.attempt}`,
      `, ${startedAt.slice(0, 16).replace("T", " ")} UTC`,
    ]),
    markup`<p class="verdict">${result === null ? withoutResult(run)[1] : sentenceOn(result)}</p>`,
    troubles(run, details),
  ]
}
