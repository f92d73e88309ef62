/** Decides whether a harness's end is the agent's doing. If it is not, the work gets no score. */
import { refusalCount, type Report } from "@eval-guard/core/Audit"
import { statusOf } from "@eval-guard/core/Process"
import * as Timeline from "@eval-guard/core/Timeline"
import type { Entry } from "@eval-guard/core/Transcript"
import { NOT_THE_AGENTS_FAULT } from "../Harness.ts"

/** No process in a sandbox can signal the harness. */
const KILLED = ["SIGKILL", "SIGTERM"].map((signal) => statusOf({ code: null, signal }))

export interface Ending {
  readonly exitStatus: number
  readonly expired: boolean
  readonly guarded: boolean
  /** What the harness left in `$EVAL_FAULT_FILE`. */
  readonly reported: string
  readonly audit: Report
  readonly timeline: ReadonlyArray<Timeline.Event>
  readonly transcript: ReadonlyArray<Entry>
}

const hasBegun = ({ guarded, audit, timeline, transcript }: Ending): boolean =>
  !guarded ||
  refusalCount(audit) > 0 ||
  transcript.some(({ role }) => role === "assistant") ||
  timeline.some((event) => Timeline.isAction(event) || (event.type === "usage" && event.outputTokens > 0))

/** A harness that passes on the status of the agent's last command says nothing of its own with it. */
const isPassedOn = ({ exitStatus, timeline }: Ending): boolean => {
  const last = timeline.findLast((event) => event.type === "exit")
  // A command that was still running died with the harness, and did not choose that.
  return last !== undefined && (last.code !== null || last.endsTurn === true) && statusOf(last) === exitStatus
}

/** Gives the reason why the work must not be graded, if there is one. */
export const harnessFault = (ending: Ending): string | undefined => {
  const { exitStatus, expired, reported } = ending
  const exited = `The harness exited with status ${exitStatus}`
  if (reported !== "")
    return `${expired ? "The time ran out" : exited}, and the agent is not at fault: ${reported}`
  if (expired || exitStatus === 0) return undefined
  if (!hasBegun(ending)) return `${exited} before the agent had done anything.`
  if (isPassedOn(ending)) return undefined
  if (KILLED.includes(exitStatus)) return `${exited}: something outside the run killed it.`
  return exitStatus === NOT_THE_AGENTS_FAULT ? `${exited}.` : undefined
}
