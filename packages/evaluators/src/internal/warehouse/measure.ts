/** Runs a filter on a workload, and reads the program's own CPU time from the kernel. */
import type { Phrase } from "@eval-guard/base/Phrase"
import { median, sum } from "@eval-guard/base/Statistics"
import * as Process from "@eval-guard/core/Process"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { createHash } from "node:crypto"
import type { Isolation } from "../../Kind.ts"
import type { Built } from "../contest/programs.ts"
import { MEBIBYTE } from "../isolation.ts"
import { obituary } from "../quote.ts"
import { say } from "./phrases.ts"
import type { Measured, Options } from "./score.ts"

const [MIN_RUNS, MAX_RUNS] = [3, 80]
/** A run that takes longer than this is steady enough not to be repeated. */
const LONG_RUN_SECONDS = 10

export interface Workload {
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
    const outcome = yield* Process.collect(
      { ...process, stdout },
      { timeout: Duration.seconds(seconds), maxOutputBytes: 2048 },
    )
    return { ...outcome, digest: digest.finish() }
  }).pipe(Effect.scoped)

/** Every run must be right. Short ones are repeated, and the median counts. */
export const measure = (
  isolation: Isolation,
  built: Built,
  { input, digest }: Workload,
  {
    seconds,
    memory_mb,
    min_cpu_sec,
  }: Pick<Options, "memory_mb" | "min_cpu_sec"> & { readonly seconds: number },
): Effect.Effect<Measured, SandboxUnavailable> =>
  Effect.gen(function* () {
    const times: Array<number> = []
    let peakMemoryMb = 0
    const isEnough = (): boolean =>
      times.length >= MAX_RUNS ||
      times.some((time) => time > LONG_RUN_SECONDS) ||
      (times.length >= MIN_RUNS && sum(times) >= min_cpu_sec)

    while (!isEnough()) {
      const run = yield* runOnce(isolation, built, input, seconds)
      times.push(run.cpuMillis / 1000)
      peakMemoryMb = Math.max(peakMemoryMb, run.peakMemoryBytes / MEBIBYTE)
      const failed = (status: Measured["status"], error: Phrase): Measured => ({
        status,
        cpuSeconds: null,
        peakMemoryMb,
        runs: times.length,
        error,
      })
      if (run.timedOut) return failed("timeout", say.timedOut({ seconds: seconds.toFixed(0) }))
      if (peakMemoryMb > memory_mb) return failed("memory", say.tooMuchMemory({ most: memory_mb }))
      if (run.code !== 0) return failed("crash", obituary(run, run.stderr))
      if (run.digest !== digest) return failed("wrongOutput", say.wrongOutput)
    }
    return { status: "ok", cpuSeconds: median(times), peakMemoryMb, runs: times.length, error: null }
  })
