/** Keeps long runs of synchronous calls from holding up the timers and pipes of other work. */
import { setImmediate } from "node:timers/promises"

const TURN_MILLIS = 10

let turnEndsAt = 0

/** Await this in each round of such a loop. It lets the event loop run whenever the loop has had its turn. */
export const giveWay = async (): Promise<void> => {
  if (performance.now() < turnEndsAt) return
  await setImmediate()
  turnEndsAt = performance.now() + TURN_MILLIS
}
