/**
 * Times a program from its first look at its inputs, by our own clock.
 *
 * A lease on each input makes the kernel hold the program in `open` until we let go. So its start-up is measured
 * apart, and no work on the data can hide in it.
 */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Storage from "@eval-guard/base/Storage"
import type * as Process from "@eval-guard/core/Process"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import koffi from "koffi"
import { closeSync, openSync } from "node:fs"
import { constants } from "node:os"
import type { IsolatedCommand, Isolation } from "../Kind.ts"
import * as AwakeTime from "./awakeTime.ts"
import { obituary } from "./quote.ts"

const [F_SETSIG, F_SETLEASE, F_GETLEASE, F_WRLCK] = [10, 1024, 1025, 1]
const fcntl: (fd: number, command: number, argument: number) => number = koffi
  .load(null)
  .func("int fcntl(int, int, int)")

const MAX_OUTPUT_BYTES = 2048

export interface Timed {
  readonly outcome: Process.Outcome
  /** The time from the program's first opening of an input to its exit. */
  readonly millis: number
  /** Null if the program opened no input or leases are unsupported. `millis` is then its whole run. */
  readonly startupMillis: number | null
}

const makeGate = (inputs: ReadonlyArray<string>) => {
  const files = inputs.map((path) => openSync(path, "r"))
  // A lease's holder is signalled when somebody waits. The default SIGIO would kill us; SIGURG is ignored.
  const isShut =
    files.length > 0 &&
    files.every(
      (fd) => fcntl(fd, F_SETSIG, constants.signals.SIGURG) === 0 && fcntl(fd, F_SETLEASE, F_WRLCK) === 0,
    )
  const open = (): void => {
    clearInterval(watch)
    for (const fd of files.splice(0)) closeSync(fd)
  }
  let openedAt: number | undefined
  const watch = setInterval(() => {
    if (files.every((fd) => fcntl(fd, F_GETLEASE, 0) === F_WRLCK)) return
    openedAt = performance.now()
    open()
  }, 1)
  if (!isShut) open()
  return { open, openedAt: () => openedAt }
}

export const runTimed = (
  isolation: Isolation,
  command: IsolatedCommand,
  { inputs, seconds }: { readonly inputs: ReadonlyArray<string>; readonly seconds: number },
): Effect.Effect<Timed, SandboxUnavailable | Storage.StorageError> =>
  Effect.gen(function* () {
    const gate = yield* Effect.acquireRelease(
      Storage.attempt("read", inputs.join(", "), async () => makeGate(inputs)),
      ({ open }) => Effect.sync(open),
    )
    const program = yield* isolation.spawn(command)
    // The program's wall clock is already running, so a delay of ours counts against it, never for it.
    const startedAt = performance.now()
    const outcome = yield* AwakeTime.collect(program, { seconds, maxOutputBytes: MAX_OUTPUT_BYTES })
    const openedAt = gate.openedAt()
    const startupMillis = openedAt === undefined ? null : Math.max(0, openedAt - startedAt)
    // A program that ended before the leases were released never got its inputs.
    const isPlausible = startupMillis !== null && startupMillis < outcome.wallMillis
    return isPlausible
      ? { outcome, millis: outcome.wallMillis - startupMillis, startupMillis }
      : { outcome, millis: outcome.wallMillis, startupMillis: null }
  }).pipe(Effect.scoped)

/** Why a call failed, as words that follow the program's name. */
export const failureOf = ({ outcome }: Timed): Phrase | undefined =>
  outcome.code === 0 ? undefined : obituary(outcome, outcome.stderr)
