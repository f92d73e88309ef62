/** Runs the baseline and the program on a workload in turns, and reads each one's CPU time from the kernel. */
import type { Phrase } from "@eval-guard/base/Phrase"
import { median, sum } from "@eval-guard/base/Statistics"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { createHash } from "node:crypto"
import { CannotGrade, type Grading, type Isolation, NoVerdict } from "../../Kind.ts"
import * as AwakeTime from "../awakeTime.ts"
import { mayBeMachine } from "../blame.ts"
import type { Built } from "../contest/programs.ts"
import { MEBIBYTE } from "../isolation.ts"
import { obituary } from "../quote.ts"
import * as Load from "../speed/load.ts"
import type * as Speed from "../speed/ratio.ts"
import { say } from "./phrases.ts"
import type { Measured, Options, Trial } from "./score.ts"

const [MIN_ROUNDS, MAX_ROUNDS] = [3, 15]
const MAX_RUNS_IN_TURN = 25
/** A run that takes longer than this is steady enough not to be repeated. */
const LONG_RUN_MILLIS = 10_000
/** A shorter time measures only the start of a process, so it is rounded up to this. */
const MIN_MILLIS = 1
const PAUSE_MILLIS = 100

export interface Workload {
  readonly name: string
  /** The input is a copy, and the only file that the sandbox holds besides the program. */
  readonly input: string
  readonly digest: string
}

/** The digest is a SHA-256 in which CRLF counts as LF. It needs constant memory. */
const makeDigest = () => {
  const hash = createHash("sha256")
  let held = ""
  return {
    add: (chunk: Uint8Array): void => {
      const text = held + Buffer.from(chunk).toString("latin1")
      held = text.endsWith("\r") ? "\r" : ""
      hash.update(text.slice(0, text.length - held.length).replaceAll("\r\n", "\n"), "latin1")
    },
    finish: (): string => hash.update(held).digest("hex"),
  }
}

const runOnce = (isolation: Isolation, { folder, program }: Built, input: string, seconds: number) =>
  Effect.gen(function* () {
    const process = yield* isolation.spawn({
      // The input is a real file, as under the kit's own tools, because fast programs map it into memory.
      argv: ["sh", "-c", 'exec "$0" < "$1"', program, input],
      cwd: folder,
      readOnly: [folder, input],
      limits: { singleProcess: true },
    })
    const digest = makeDigest()
    const stdout = Stream.tap(process.stdout, (chunk) => Effect.sync(() => digest.add(chunk)))
    const outcome = yield* AwakeTime.collect({ ...process, stdout }, { seconds, maxOutputBytes: 2048 })
    return { ...outcome, digest: digest.finish() }
  }).pipe(Effect.scoped)

type Run = Effect.Effect.Success<ReturnType<typeof runOnce>>

/** The contest's rules set this limit on one run, in seconds. */
const timeLimit = (baselineMillis: number): number => (1.2 * baselineMillis) / 1000 + 5

const faultOf = (
  run: Run,
  {
    digest,
    seconds,
    megabytes,
  }: { readonly digest: string; readonly seconds: number; readonly megabytes: number },
): { readonly status: Measured["status"]; readonly error: Phrase } | undefined => {
  if (run.timedOut || run.cpuMillis > 1000 * seconds)
    return { status: "timeout", error: say.timedOut({ seconds: seconds.toFixed(0) }) }
  if (run.peakMemoryBytes > megabytes * MEBIBYTE)
    return { status: "memory", error: say.tooMuchMemory({ most: megabytes }) }
  if (run.code !== 0) return { status: "crash", error: obituary(run, run.stderr) }
  return run.digest === digest ? undefined : { status: "wrongOutput", error: say.wrongOutput }
}

const runBaseline = (
  { task, options, isolation }: Grading<Options>,
  baseline: Built,
  { name, input, digest }: Workload,
): Effect.Effect<Run, CannotGrade | NoVerdict | SandboxUnavailable> =>
  Effect.gen(function* () {
    const seconds = task.verifier.timeoutSeconds
    const run = yield* runOnce(isolation, baseline, input, seconds)
    const fault = faultOf(run, { digest, seconds, megabytes: options.memory_mb })
    if (fault === undefined) return run
    const reason = say.baselineFails({ name, error: fault.error })
    return yield* mayBeMachine(run) ? new NoVerdict({ reason }) : new CannotGrade({ reason })
  })

/** Every run must be right. In each round the baseline runs once, and then the program, several times if it is quick. */
export const measure = (
  grading: Grading<Options>,
  { program, baseline }: Readonly<Record<"program" | "baseline", Built>>,
  workload: Workload,
): Effect.Effect<Trial, CannotGrade | NoVerdict | SandboxUnavailable> =>
  Effect.gen(function* () {
    const { name, input, digest } = workload
    const { memory_mb: megabytes, min_cpu_sec } = grading.options
    const rounds: Array<Speed.Round> = []
    let [runs, peakMemoryMb] = [0, 0]
    let standard: Run | undefined

    const isEnough = (): boolean =>
      rounds.length >= MAX_ROUNDS ||
      rounds.some(({ millis }) => millis > LONG_RUN_MILLIS) ||
      (rounds.length >= MIN_ROUNDS && sum(rounds.map((round) => round.baselineMillis)) >= 1000 * min_cpu_sec)

    while (!isEnough()) {
      const otherCpus = yield* Load.otherCpus(PAUSE_MILLIS)
      if (standard === undefined || standard.cpuMillis <= LONG_RUN_MILLIS)
        standard = yield* runBaseline(grading, baseline, workload)
      const baselineMillis = Math.max(standard.cpuMillis, MIN_MILLIS)
      // The limit is on CPU time. A program that only waits gets as long by the wall clock as the load calls for.
      const patience = timeLimit(Math.max(standard.wallMillis, baselineMillis))

      const times: Array<number> = []
      do {
        const run = yield* runOnce(grading.isolation, program, input, patience)
        runs += 1
        peakMemoryMb = Math.max(peakMemoryMb, run.peakMemoryBytes / MEBIBYTE)
        const fault = faultOf(run, { digest, seconds: timeLimit(baselineMillis), megabytes })
        if (fault !== undefined) {
          const measured = { ...fault, cpuSeconds: null, peakMemoryMb, runs }
          const isDoubtful = fault.status === "timeout" || (fault.status === "crash" && mayBeMachine(run))
          return { name, baselineCpuSeconds: baselineMillis / 1000, measured, rounds: [], isDoubtful }
        }
        times.push(Math.max(run.cpuMillis, MIN_MILLIS))
      } while (times.length < MAX_RUNS_IN_TURN && sum(times) < (1000 * min_cpu_sec) / MIN_ROUNDS)
      rounds.push({ millis: median(times), baselineMillis, otherCpus })
    }
    const cpuSeconds = median(rounds.map(({ millis }) => millis)) / 1000
    return {
      name,
      baselineCpuSeconds: median(rounds.map(({ baselineMillis }) => baselineMillis)) / 1000,
      measured: { status: "ok", cpuSeconds, peakMemoryMb, runs, error: null },
      rounds,
      isDoubtful: false,
    }
  })
