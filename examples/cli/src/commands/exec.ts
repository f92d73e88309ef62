import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Report } from "eval-guard/Audit"
import * as Paths from "eval-guard/Paths"
import { Policy } from "eval-guard/Policy"
import * as Storage from "eval-guard/Storage"
import * as TimedSession from "eval-guard/TimedSession"
import * as Workspaces from "eval-guard/Workspaces"
import { randomUUID } from "node:crypto"
import { constants, open } from "node:fs/promises"
import { dirname } from "node:path"
import { attach, NO_SANDBOX } from "../attach.ts"
import { UsageError } from "../failure.ts"
import * as Flags from "../flags.ts"
import { guardServices } from "../guardLayers.ts"
import { define } from "../subcommand.ts"
import { printJson, tell } from "../terminal.ts"

const EXPIRED = 124

/** Opens the audit file before the command starts, and never through a link that a command could make. */
const openAuditFile = (file: string, workspace: string) =>
  Effect.gen(function* () {
    const path = Paths.absolute(file)
    const { O_WRONLY, O_CREAT, O_TRUNC, O_APPEND, O_NOFOLLOW } = constants
    const isExposed = Paths.isWithin(Paths.real(dirname(path)), workspace)
    const flags = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | (isExposed ? O_NOFOLLOW : 0)
    const handle = yield* Effect.acquireRelease(
      Storage.attempt("write", path, () => open(path, flags)),
      (opened) => Effect.promise(() => opened.close()),
    )
    return ({ refusals, unlisted }: Report) => {
      const lines = [...refusals, ...(unlisted > 0 ? [{ kind: "unlisted", count: unlisted }] : [])]
      return Storage.attempt("write", path, async () => {
        if (isExposed) await handle.truncate()
        await handle.writeFile(lines.map((line) => `${JSON.stringify(line)}\n`).join(""))
      })
    }
  })

export const exec = define({
  name: "exec",
  inputs: {
    dir: Flags.dir,
    minutes: Flags.minutes,
    audit: Flags.valued("audit", "FILE", "Write the refusals there, as JSON Lines.", Flags.Text),
    backend: Flags.backend,
    json: Flags.toggle("json", "Print the outcome as JSON. The command's stdout goes to stderr."),
  },
  synopsis: "DIR -- CMD...",
  summary: "Run one command under the guard, in any folder.",
  details: "Exits with the command's status, 124 at the deadline, and 125 when no sandbox could be started.",
  examples: ["exec ~/work/try-1 -- bash", "exec . --minutes 5 --audit ~/refused.jsonl -- make test"],
  takesCommand: true,
  failureStatus: NO_SANDBOX,
  run: ({ dir, minutes, audit, backend, json }, argv) =>
    Effect.gen(function* () {
      if (argv.length === 0)
        return yield* new UsageError({ message: "Put the command after --, as in: exec . -- make" })
      const workspace = yield* (yield* Policy).checkWorkspace(dir)
      const writeAudit = audit === undefined ? undefined : yield* openAuditFile(audit, workspace)

      const installed = Option.getOrUndefined(yield* Workspaces.installation(workspace))
      const session = yield* TimedSession.open({
        workspace: dir,
        minutes: minutes ?? installed?.minutes,
        ...(installed && { id: randomUUID(), host: "exec" }),
      })
      // The command's end is recorded only where a run, a limit or the JSON has a use for it.
      const isTimed = installed !== undefined || minutes !== undefined || json
      const wrapped = session.wrap(argv, isTimed ? { asAgent: { keepOutput: installed !== undefined } } : {})
      const status = yield* attach(wrapped, workspace, { keepStdout: json, forwardSignals: true })
      if (isTimed) yield* session.endTurn

      const evidence = yield* session.evidence
      if (writeAudit !== undefined) yield* writeAudit(evidence.audit)
      if (evidence.expired)
        yield* tell(`eval-guard: stopped at the limit of ${evidence.timeLimitMinutes} minutes.`)
      const exitStatus = evidence.expired ? EXPIRED : status
      if (json) yield* printJson({ exitStatus, ...evidence })
      return exitStatus
    }).pipe(Effect.scoped, Effect.provide(guardServices(backend, { remembersSelfTest: true }))),
})
