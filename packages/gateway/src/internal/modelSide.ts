/** Puts together all that a gateway keeps for its model, and sums it up when the work has ended. */
import { count, dollars, plural } from "@eval-guard/base/Text"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import type { BudgetName } from "@eval-guard/core/GatewayRecord"
import type { Values } from "@eval-guard/core/Settings"
import * as Transcript from "@eval-guard/core/Transcript"
import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import { join } from "node:path"
import type { Budgets } from "../Access.ts"
import { dispatcherFor } from "../Dispatcher.ts"
import { openCallLog } from "./callLog.ts"
import { makeFaults } from "./faults.ts"
import { makeLedger } from "./ledger.ts"
import { makeHandler } from "./models.ts"
import type { Provider } from "./provider.ts"
import { makeRateLimit } from "./rateLimit.ts"
import { type Identity, trajectoryOf, transcriptOf } from "./trajectory.ts"

/** A model may reason for many minutes before it sends a byte. */
const SILENCE_MILLIS = 30 * 60_000
const MAX_DROPPED = 100
const MAX_NAME = 100

export interface Options {
  readonly provider: Provider
  readonly budgets: Budgets
  readonly settings: Pick<Values, "gatewayFields" | "gatewayCallsAtOnce">
  readonly folder: string
  readonly identity: Identity
  readonly minutes: number | undefined
  readonly refusedTool: (name: string) => Effect.Effect<void>
}

export const openModelSide = ({
  provider,
  budgets,
  settings,
  folder,
  identity,
  minutes,
  refusedTool,
}: Options) =>
  Effect.gen(function* () {
    const [clock, callsFile] = [yield* Effect.clock, join(folder, "calls.jsonl")]
    const [ledger, rateLimit, log] = [
      makeLedger(provider, budgets),
      makeRateLimit(clock),
      yield* openCallLog(callsFile),
    ]
    const faults = makeFaults(clock, rateLimit, (minutes ?? Infinity) * 60_000)
    const [permits, spent] = [
      yield* Effect.makeSemaphore(settings.gatewayCallsAtOnce),
      yield* Effect.makeLatch(),
    ]
    const dropped = new Set<string>()
    let refusedFor: BudgetName | undefined

    const handler = makeHandler({
      provider,
      ledger,
      log,
      permits,
      line: {
        dispatcher: yield* dispatcherFor(SILENCE_MILLIS),
        conceal: provider.conceal,
        faults,
        rateLimit,
      },
      addedFields: new Set(settings.gatewayFields),
      onInspected: ({ droppedFields, droppedTools }) => {
        for (const name of [...droppedTools, ...droppedFields])
          if (dropped.size < MAX_DROPPED) dropped.add(name.slice(0, MAX_NAME))
        return Effect.forEach(droppedTools, refusedTool, { discard: true })
      },
      onSettled: Effect.suspend(() => {
        const { calls, usage } = ledger.totals()
        const cost = typeof usage.costUsd === "number" ? `, ${dollars(usage.costUsd)}` : ""
        return Progress.log(
          `${plural(calls, "call")}, ${count(usage.inputTokens + usage.outputTokens)} tokens${cost}`,
        )
      }),
      onBudget: (name) => {
        refusedFor ??= name
        return spent.open
      },
    })

    /** Writes `trajectory.json`, and gives the transcript. Without the room for that, the calls stay in their log. */
    const store = yield* Effect.gen(function* () {
      const entries = yield* log.entries
      if (entries.length === 0) return []
      const trajectory = trajectoryOf(entries, identity, provider.models[0] ?? "", ledger.totals().usage)
      yield* Storage.replace(join(folder, "trajectory.json"), `${JSON.stringify(trajectory, null, 2)}\n`)
      yield* Storage.remove(callsFile)
      return Transcript.limit(transcriptOf(entries))
    }).pipe(
      Effect.catchAll(({ message }) =>
        Effect.as(Effect.logWarning(`The run gets no trajectory. ${message}`), []),
      ),
      Effect.cached,
    )
    yield* Effect.addFinalizer(() => store)

    return {
      handler,
      store,
      faults,
      spent: spent.await,
      /** Waits until no call is in flight. */
      idle: permits.withPermits(settings.gatewayCallsAtOnce)(Effect.void),
      rateLimitSeconds: (): number => rateLimit.lostMillis() / 1000,
      summary: Effect.sync(() => {
        const { usage, ...counts } = ledger.totals()
        const facts = { ...Struct.pick(provider, "api", "endpoint", "models"), ...counts, budgets }
        return {
          usage,
          budgetReached: refusedFor ?? ledger.reached(),
          facts: { ...facts, addedFields: settings.gatewayFields, dropped: [...dropped] },
        }
      }),
    }
  })
