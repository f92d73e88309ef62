/** Drives a harness: hands it the prompt and the guard, ends it at the deadline, and collects the record. */
import * as Decoding from "@eval-guard/base/Decoding"
import { ownPackage } from "@eval-guard/base/Locations"
import * as Lock from "@eval-guard/base/Lock"
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import type { Span } from "@eval-guard/core/Activity"
import * as Deadlines from "@eval-guard/core/Deadlines"
import * as Process from "@eval-guard/core/Process"
import * as RunHandoff from "@eval-guard/core/RunHandoff"
import { Sandbox } from "@eval-guard/core/Sandbox"
import type { Changes, Settings } from "@eval-guard/core/Settings"
import * as Setup from "@eval-guard/core/Setup"
import { ADDRESSES } from "@eval-guard/core/Sources"
import * as Timeline from "@eval-guard/core/Timeline"
import * as Workspaces from "@eval-guard/core/Workspaces"
import type { Skip } from "@eval-guard/evaluators/Grading"
import { CannotGrade } from "@eval-guard/evaluators/Kind"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import * as fs from "node:fs/promises"
import { join } from "node:path"
import type { Harness } from "../Harness.ts"
import { harnessFault } from "./harnessFault.ts"
import * as Outside from "./outside.ts"
import { say } from "./phrases.ts"
import { FAULT_VARIABLE } from "./providerWatch.ts"
import {
  accountsForChanges,
  breachIn,
  combine,
  faultIn,
  readSession,
  type SessionRecord,
} from "./sessionRecords.ts"
import * as Spans from "./spans.ts"
import type { Worked } from "./turn.ts"

/** The time between SIGTERM and SIGKILL, for a harness to save its logs. Its sandboxes get no such time. */
const GRACE = "1 second"
const MAX_LOG_BYTES = 8 * 1024 * 1024
const OUTPUT_QUOTED = 2000

export interface Assignment {
  readonly harness: Harness
  readonly workspace: string
  readonly prompt: string
  readonly model: string | null
  readonly minutes: number | undefined
  readonly skip: Skip
  readonly logFile: string
  /** These replace the settings of the same names. */
  readonly limits: Changes
  /** The harness is ended when this succeeds. */
  readonly until: Effect.Effect<void>
  readonly onOutput?: ((chunk: Uint8Array) => Effect.Effect<void>) | undefined
}

const writeHandout = (folder: string, handoff: RunHandoff.RunHandoff) =>
  Effect.gen(function* () {
    const files = {
      [RunHandoff.VARIABLE]: join(folder, "run.json"),
      EVAL_PROMPT_FILE: join(folder, "prompt.md"),
      EVAL_MCP_COMMAND: join(folder, "mcp"),
      EVAL_MCP_CONFIG: join(folder, "mcp.json"),
      EVAL_USAGE_FILE: join(folder, "usage.json"),
      [FAULT_VARIABLE]: join(folder, "fault.txt"),
    }
    // The handoff file is named by a flag, since MCP clients do not pass their environment on.
    const args = [join(ownPackage.root, "bin", "eval-guard.js"), "mcp", "--run", files.EVAL_GUARD_RUN]
    const mcpServers = { "eval-guard": { command: process.execPath, args } }
    yield* RunHandoff.write(files.EVAL_GUARD_RUN, handoff)
    yield* Storage.attempt("write", folder, async () => {
      await fs.writeFile(files.EVAL_PROMPT_FILE, `${handoff.prompt}\n`)
      await fs.writeFile(files.EVAL_MCP_CONFIG, JSON.stringify({ mcpServers }))
      const script = `#!/bin/sh\nexec ${Timeline.spell([process.execPath, ...args])}\n`
      await fs.writeFile(files.EVAL_MCP_COMMAND, script, { mode: 0o700 })
    })
    return { ...files, EVAL_WORKSPACE: handoff.workspace, EVAL_MODEL: handoff.model ?? undefined }
  })

/** Stores the start of the output as it comes, so that a run that is interrupted or killed still has it. */
const appenderTo = (file: string): ((chunk: Uint8Array) => Effect.Effect<void>) => {
  let bytes = 0
  return (chunk) =>
    (bytes += chunk.length) > MAX_LOG_BYTES
      ? Effect.void
      : Effect.ignore(Storage.attempt("write", file, () => fs.appendFile(file, chunk, { mode: 0o600 })))
}

const sessionsIn = (parent: string): Effect.Effect<ReadonlyArray<string>, Storage.StorageError> =>
  Effect.map(Storage.list(parent), (names) =>
    names.filter((name) => !name.endsWith(".lock")).map((name) => join(parent, name)),
  )

/** The sessions that did not join the run, but worked in its workspace, as `eval-guard exec` does. */
const visitorsOf = (workspace: string): Effect.Effect<ReadonlyArray<string>, Storage.StorageError> =>
  Effect.map(Workspaces.visitors(workspace), (visitors) => visitors.map(({ folder }) => folder))

/** Waits until every session has closed, since each stores its audit as it closes. */
const sessionsClosed = (parent: string, workspace: string): Effect.Effect<unknown, Storage.StorageError> =>
  Effect.flatMap(Effect.all([sessionsIn(parent), visitorsOf(workspace)]), (folders) =>
    Effect.forEach(folders.flat(), (folder) => Lock.poll(Lock.isHeld(`${folder}.lock`), (held) => !held)),
  )

/** When a session could have changed a file, from its first action up to the time `to`. */
const spansOf = ({ activity = [], timeline }: SessionRecord, to: number): ReadonlyArray<Span> => {
  const first = timeline.find(Timeline.isAction)
  if (first === undefined) return []
  return Spans.within(Spans.union(activity), {
    from: first.type === "command" ? Date.parse(first.time) : 0,
    to,
  })
}

const reportedFault = (file: string): Effect.Effect<string> =>
  Storage.readText(file, { maxBytes: MAX_LOG_BYTES }).pipe(
    Effect.map((text) => text.trim().slice(0, OUTPUT_QUOTED)),
    Effect.orElseSucceed(() => ""),
  )

const reportedUsage = (file: string, time: string): Effect.Effect<ReadonlyArray<Timeline.Event>> =>
  Storage.optional(Storage.readText(file, { maxBytes: 64 * 1024 })).pipe(
    Effect.mapError(({ reason }) => reason),
    Effect.flatMap((text) =>
      Effect.forEach(Option.toArray(text), (json) =>
        Decoding.decode(Schema.parseJson(Timeline.ModelUsage), json),
      ),
    ),
    Effect.map((reports) => reports.map((usage): Timeline.Event => ({ time, type: "usage", ...usage }))),
    Effect.catchAll((problem) =>
      Effect.as(Effect.logWarning(`$EVAL_USAGE_FILE is ignored: ${problem}.`), []),
    ),
  )

export const drive = ({
  harness,
  workspace,
  prompt,
  model,
  minutes,
  skip,
  logFile,
  limits,
  until,
  onOutput,
}: Assignment): Effect.Effect<Worked, Storage.StorageError, Sandbox | Settings> =>
  Effect.gen(function* () {
    yield* Progress.step("The harness is at work")
    const [folder, setup] = [yield* Scratch.folder, yield* Setup.current]
    const sessions = join(folder, "sessions")
    const launch = yield* harness.launch({ workspace, prompt, model, folder })
    // Where there is no sandbox, the harness's sessions say so.
    const keeper = yield* Effect.orElseSucceed((yield* Sandbox).keeper ?? Effect.succeed([]), () => [])
    const startedAt = yield* Clock.currentTimeMillis
    const deadline = Deadlines.starting(startedAt, minutes)
    const settings = { ...Struct.omit(setup.settings, ...ADDRESSES), ...limits, enabled: true }
    const variables = yield* writeHandout(folder, {
      workspace,
      prompt,
      model,
      deadline,
      sessions,
      setup: { ...setup, settings },
    })
    const [keep, printed] = [appenderTo(logFile), new Process.OutputBuffer(MAX_LOG_BYTES)]
    const endsAt = deadline.state === "unlimited" ? Infinity : deadline.endsAt

    const { exit, stoppedAt, reported } = yield* Effect.gen(function* () {
      const outside = yield* Outside.start(
        keeper,
        launch,
        { ...process.env, ...variables },
        `${prompt}\n`,
        (chunk) => {
          printed.append(chunk)
          return Effect.zipRight(keep(chunk), onOutput?.(chunk) ?? Effect.void)
        },
      )
      yield* Effect.raceAll([outside.exit, Deadlines.sleepUntil(endsAt), until])
      // The file is read before the signal, since a call that we cut off is no fault of the provider's.
      const [now, fault] = [yield* Clock.currentTimeMillis, yield* reportedFault(variables[FAULT_VARIABLE])]
      yield* outside.terminate
      yield* Effect.timeoutOption(
        Effect.all([outside.exit, outside.drained, sessionsClosed(sessions, workspace)]),
        GRACE,
      )
      return { exit: outside.exit, stoppedAt: now, reported: fault }
    }).pipe(Effect.scoped)
    const [{ status: exitStatus, at }, log] = [yield* exit, printed.output().text]
    const endedAt = Math.max(startedAt, Math.min(at, stoppedAt, endsAt))
    const [start, end] = [new Date(startedAt).toISOString(), new Date(endedAt).toISOString()]
    const expired = endedAt === endsAt
    // What was stored as it came is enough, should the agent have filled the disk since.
    yield* Effect.ignore(Storage.replace(logFile, log))

    const read = Effect.forEach((session: string) => readSession(session, startedAt))
    const joined = yield* Effect.flatMap(sessionsIn(sessions), read)
    const visitors = yield* Effect.flatMap(visitorsOf(workspace), read)
    const { audit, transcript, ...record } = combine([...joined, ...visitors])
    const timeline = [
      ...record.timeline.filter(({ type }) => type !== "message" && type !== "expired" && type !== "idle"),
      ...(yield* reportedUsage(variables.EVAL_USAGE_FILE, end)),
    ]

    const output = log.slice(-OUTPUT_QUOTED)
    const neverJoined = harness.alwaysOpensSession === true && joined.length === 0
    const breach = neverJoined
      ? new CannotGrade({ reason: say.guardNotInForce({ problem: say.neverJoined({ exitStatus }) }), output })
      : breachIn(timeline)
    // A visitor has a deadline of its own, so what it wrote after the run's is not accounted for.
    const spans = [
      ...joined.flatMap((session) => spansOf(session, Infinity)),
      ...visitors.flatMap((session) => spansOf(session, endsAt)),
    ]
    const guarded = breach === undefined && (yield* accountsForChanges(spans, workspace, skip))
    const reason = harnessFault({ exitStatus, expired, guarded, reported, audit, timeline, transcript })

    return {
      work: {
        guarded,
        timeLimitMinutes: minutes ?? null,
        timeUsedSeconds: (endedAt - startedAt) / 1000,
        expired,
        ...(breach && { breached: true }),
        audit,
      },
      exitStatus,
      timeline: [
        { time: start, type: "message", timeLimitMinutes: minutes ?? null },
        ...timeline,
        { time: end, type: expired ? "expired" : "idle" },
      ],
      transcript,
      fault:
        breach ??
        // After the end, we ourselves kill the sandboxes.
        faultIn(timeline.filter(({ time }) => time < end)) ??
        (reason === undefined ? undefined : new CannotGrade({ reason, output })),
    } satisfies Worked
  }).pipe(Effect.scoped)
