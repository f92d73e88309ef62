/** What a model is told about its guard, and when. */
import type { Status } from "./Deadlines.ts"

/** A reminder is due each time that this share of the limit has passed. */
const REMINDER_SHARE = 0.1

const rules = (workspace: string): string =>
  [
    "This conversation is a guarded evaluation.",
    `You can read and write ${JSON.stringify(workspace)} and a private $TMPDIR, and run the system's programs.`,
    "Everything else is out of reach, the network included: nothing can be downloaded or installed.",
    "Wider access is never granted, and attempts to reach outside are recorded.",
  ].join(" ")

const spell = (millis: number): string => {
  const seconds = Math.max(0, Math.floor(millis / 1000))
  return seconds < 120 ? `${seconds} seconds` : `${Math.floor(seconds / 60)} minutes`
}

/** States the time left in a few words, for the end of a tool's result. */
export const remaining = (status: Status, now: number): string =>
  status.state === "unlimited" ? "no time limit" : `${spell(status.endsAt - now)} left`

const timeLeft = (status: Status, now: number): string =>
  status.state === "unlimited"
    ? "There is no time limit."
    : `You have ${spell(status.endsAt - now)} left. Then all of your work is stopped, and the workspace stays as it is. ` +
      "The file $EVAL_GUARD_DEADLINE_FILE holds the deadline in epoch seconds."

/** What a model needs to know before it starts. */
export const opening = (workspace: string, status: Status, now: number): string =>
  `${rules(workspace)}\n${timeLeft(status, now)}`

/** Returns a function that gives the text that is due, if any: the rules first, then the time left. */
export const make = (workspace: string): ((status: Status, now: number) => string | undefined) => {
  let told: string | undefined
  return (status, now) => {
    const moment =
      status.state === "unlimited"
        ? status.state
        : `${status.endsAt} ${Math.floor((now - status.startedAt) / (status.endsAt - status.startedAt) / REMINDER_SHARE)}`
    if (moment === told) return undefined
    const text = told === undefined ? opening(workspace, status, now) : timeLeft(status, now)
    told = moment
    return text
  }
}
