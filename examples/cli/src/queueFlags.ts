/** Flags that say where work runs, and how much at a time. */
import { Concurrency } from "eval-guard/Plan"
import { numeric, Text, valued } from "./flags.ts"

export const concurrency = valued(
  "concurrency",
  "N",
  "How many attempts at a time. By default the file's, or 1.",
  numeric(Concurrency),
)
export const gradingsAtOnce = valued(
  "concurrency",
  "N",
  "How many gradings at a time. By default one for each processor.",
  numeric(Concurrency),
)
export const queue = valued(
  "queue",
  "URL",
  "A Redis server, as redis://host:6379. Its password may be in $EVAL_GUARD_QUEUE_PASSWORD.",
  Text,
)
