/** The stretches of work that a session's timeline shows. */
import type { Event } from "./Timeline.ts"

/** A turn lasts from a user's message to the last sign of work before the next. Times are epoch milliseconds. */
export interface Turn {
  readonly from: number
  readonly to: number
  readonly timeLimitMinutes: number | null
  /** Whether the deadline cut the work off. It is false if the model had already stopped. */
  readonly expired: boolean
  /** This is false only for the last turn, when the timeline does not record its end. */
  readonly hasEnded: boolean
  /** What marks `to` as its end: the host's word, the deadline, or the exit of the agent's own program. */
  readonly endedBy: "idle" | "lifted" | "expired" | "exit" | undefined
}

const endIn = (event: Event): Turn["endedBy"] => {
  if (event.type === "exit") return event.endsTurn && "exit"
  return event.type === "idle" || event.type === "lifted" || event.type === "expired" ? event.type : undefined
}

export const of = (events: ReadonlyArray<Event>): ReadonlyArray<Turn> => {
  const turns: Array<Turn> = []
  // Once the time is up or the guard is off, nothing counts until the next message.
  let isOver = true
  for (const event of events) {
    const [time, turn] = [Date.parse(event.time), turns.pop()]
    if (event.type === "message") {
      const { timeLimitMinutes } = event
      if (turn !== undefined) turns.push({ ...turn, hasEnded: true })
      turns.push({
        from: time,
        to: time,
        timeLimitMinutes,
        expired: false,
        hasEnded: false,
        endedBy: undefined,
      })
      isOver = false
    } else if (turn !== undefined) {
      const endedBy = endIn(event)
      const hasEnded = endedBy !== undefined
      const counts = !isOver && !(turn.hasEnded && hasEnded)
      turns.push(counts ? { ...turn, to: time, expired: endedBy === "expired", hasEnded, endedBy } : turn)
      if (endedBy === "lifted" || endedBy === "expired") isOver = true
    }
  }
  return turns
}
