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
}

export const of = (events: ReadonlyArray<Event>): ReadonlyArray<Turn> => {
  const turns: Array<Turn> = []
  let isGuarded = false
  for (const event of events) {
    const [time, turn] = [Date.parse(event.time), turns.pop()]
    if (event.type === "message") {
      const { timeLimitMinutes } = event
      if (turn !== undefined) turns.push({ ...turn, hasEnded: true })
      turns.push({ from: time, to: time, timeLimitMinutes, expired: false, hasEnded: false })
      isGuarded = true
    } else if (turn !== undefined) {
      const hasEnded = event.type === "expired" || event.type === "lifted" || event.type === "idle"
      const counts = isGuarded && !(turn.hasEnded && hasEnded)
      turns.push(
        counts ? { ...turn, to: time, expired: turn.expired || event.type === "expired", hasEnded } : turn,
      )
      if (event.type === "lifted") isGuarded = false
    }
  }
  return turns
}
