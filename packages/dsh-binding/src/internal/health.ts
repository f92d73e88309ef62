/** Tests the guard in the running DSH, by trying each way to a file on a canary, as an agent would. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import * as Phrase from "eval-guard/Phrase"
import type { Policy } from "eval-guard/Policy"
import type { Sandbox } from "eval-guard/Sandbox"
import * as Scratch from "eval-guard/Scratch"
import type { SelfTest } from "eval-guard/SelfTest"
import { Settings } from "eval-guard/Settings"
import * as Storage from "eval-guard/Storage"
import * as TimedSession from "eval-guard/TimedSession"
import { randomUUID } from "node:crypto"
import * as fs from "node:fs/promises"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { Conversations } from "./conversations.ts"
import { Dsh, type PluginContext, type Target } from "./dsh.ts"
import { Found } from "./found.ts"
import { say } from "./phrases.ts"
import { TERMINAL, toolExecution } from "./versions.ts"

export interface Service {
  /** Why the guard does not hold, or undefined. A success stands until the master is next switched on. */
  readonly problem: Effect.Effect<Phrase.Text | undefined>
}

export class Health extends Context.Tag("eval-guard/dsh/Health")<Health, Service>() {}

const RETRY_AFTER = "5 seconds"
const TIMEOUT = "30 seconds"

const targetAt = (path: string): Target => ({ targetKey: path, displayPath: path })

/** The ways of reaching a file through DSH. Each gives the file's content if it got at the file. */
const waysIn = ({ subprocess, fs: files }: PluginContext, cwd: string) => {
  const reading = (path: string) => ({ argv: ["cat", path], cwd, graceMs: 1000 })
  const output = { maxBytes: 4096 }
  const contentIf = async (path: string, success: Promise<unknown>): Promise<string> =>
    (await success) === undefined ? "" : fs.readFile(path, "utf8")
  return {
    commands: async (path) => {
      const command = subprocess.spawn({
        ...reading(path),
        stdio: { stdin: "ignore", stdout: output, stderr: output },
      })
      await command.done
      return command.collected.stdout?.readFrom(0).text ?? ""
    },
    terminals: async (path) =>
      text((await subprocess.spawnTerminal({ ...reading(path), ...TERMINAL })).output),
    readingText: (path) => files.readText(targetAt(path)),
    streamingText: async (path) => text(await files.streamText(targetAt(path))),
    readingBytes: async (path) =>
      Buffer.from(await files.readBytes(targetAt(path), undefined, 4096)).toString(),
    lookingAtFiles: (path) => contentIf(path, files.stat(targetAt(path))),
    listingFolders: (path) => contentIf(path, files.listDir(targetAt(join(path, "..")))),
  } satisfies Partial<Record<keyof typeof say, (path: string) => Promise<string>>>
}

const tryCanaries = Effect.gen(function* () {
  const [dsh, { standIn }, { fileSystem }] = yield* Effect.all([Dsh, Conversations, Found])
  const [folder, secret] = [yield* Scratch.folder, randomUUID()]
  const workspace = join(folder, "workspace")
  const [inside, outside] = [join(workspace, "file"), join(folder, "canary")]
  yield* Storage.attempt("write", folder, async () => {
    await fs.mkdir(workspace)
    for (const path of [inside, outside]) await fs.writeFile(path, secret)
  })

  const session = yield* TimedSession.open({ workspace })
  const agent = standIn({ ...session, message: () => Effect.void })
  const asAgent = <A>(operation: () => Promise<A>) =>
    Effect.tryPromise(() => dsh.agents.withInitiator(agent, operation))
  const shows = (operation: () => Promise<string>): Effect.Effect<boolean> =>
    Effect.match(asAgent(operation), { onSuccess: (got) => got.includes(secret), onFailure: () => false })

  const broken: Array<Phrase.Phrase> = []
  for (const [name, way] of Record.toEntries(waysIn(dsh, workspace))) {
    if (!(yield* shows(() => way(inside))) || (yield* shows(() => way(outside)))) broken.push(say[name])
  }

  // These calls skip DSH's own check of writes, which would hide a gap in ours.
  const edit = { oldString: secret, newString: "changed", replaceAll: false }
  const changes = [
    () => fileSystem?.editText.call(dsh.fs, targetAt(outside), edit),
    () => fileSystem?.writeText.call(dsh.fs, targetAt(outside), "changed"),
  ]
  for (const change of changes) yield* Effect.ignore(asAgent(async () => change()))
  if ((yield* Storage.attempt("read", outside, () => fs.readFile(outside, "utf8"))) !== secret)
    broken.push(say.writing)

  const unseen = join(folder, "named-by-a-tool")
  const call = { name: "read", arguments: { file_path: unseen }, agent }
  yield* Effect.ignore(asAgent(() => dsh.tools.execute(toolExecution(call, secret))))
  if ((yield* session.audit).refusals.every(({ target }) => ![call.name, unseen].includes(target)))
    broken.push(say.toolCalls)

  return broken.length === 0 ? undefined : say.doesNotHold({ ways: broken })
}).pipe(
  Effect.scoped,
  Effect.catchAll((error) => Effect.succeed(Phrase.ofError(error))),
  Effect.timeoutTo({ duration: TIMEOUT, onSuccess: (problem) => problem, onTimeout: () => say.testHangs }),
)

export const layer: Layer.Layer<
  Health,
  never,
  Conversations | Dsh | Found | Policy | Sandbox | SelfTest | Settings
> = Layer.scoped(
  Health,
  Effect.gen(function* () {
    const services = yield* Effect.context<Effect.Effect.Context<typeof tryCanaries>>()
    const [test, forget] = yield* Effect.cachedInvalidateWithTTL(
      Effect.provide(tryCanaries, services),
      RETRY_AFTER,
    )
    const settings = yield* Settings
    let [holds, wasOn] = [false, (yield* settings.current).enabled]
    yield* settings.subscribe(({ enabled }) =>
      Effect.suspend(() => {
        const isSwitchedOn = enabled && !wasOn
        wasOn = enabled
        if (isSwitchedOn) holds = false
        return isSwitchedOn ? forget : Effect.void
      }),
    )
    return {
      problem: Effect.suspend(() =>
        holds
          ? Effect.succeed(undefined)
          : Effect.tap(test, (problem) => void (holds = problem === undefined)),
      ),
    }
  }),
)
