// What the gateway adds to a call from inside a sandbox, and whether many large calls make its host grow.
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { fork } from "node:child_process"
import { once } from "node:events"
import { copyFileSync } from "node:fs"
import { join } from "node:path"
import { Gateway } from "../dist/src/index.js"
import { root } from "../scripts/shell.js"
import { spawned } from "./subjects.js"

const ROUNDS = 5
const CALLS_IN_A_ROUND = 200
/** The size of one of Claude Code's first requests. */
const USUAL_KILOBYTES = 90

/** @param {ReadonlyArray<number>} values */
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

const megabytesHeld = () => {
  globalThis.gc()
  const { heapUsed, external } = process.memoryUsage()
  return (heapUsed + external) / 2 ** 20
}

/** @type {import("./sandbox.js").Measurement} */
export const gateway = async ({ host, backend, workspace, state }) => {
  if (backend === "landlock") return []
  const provider = fork(join(root, "bench", "provider.js"), { execArgv: [] })
  const endpoint = `http://127.0.0.1:${(await once(provider, "message"))[0]}/v1`
  const [{ session, run, close }, scope] = [await host.open(), Effect.runSync(Scope.make())]
  process.env.BENCH_KEY = "the-key-of-the-bench"
  const recording = { folder: state, identity: { sessionId: "bench", name: "bench", version: "1" } }
  const { baseUrl } = await Gateway.Gateway.pipe(
    Effect.flatMap(({ open }) => open({ endpoint, model: "gpt-5", keyVariable: "BENCH_KEY" }, recording)),
    Effect.flatMap(({ serve }) => serve(session)),
    Scope.extend(scope),
    host.runtime.runPromise,
  )

  const caller = join(workspace, "caller.mjs")
  copyFileSync(join(root, "bench", "caller.js"), caller)
  /** @type {(url: string, ...args: Array<number | boolean>) => Array<string>} */
  const argv = (url, ...args) => [process.execPath, caller, url, ...args.map(String)]

  /** @type {(what: string, kilobytes: number, streams: boolean) => Promise<import("./sandbox.js").Row>} */
  const added = async (what, kilobytes, streams) => {
    const [rounds, key] = [[], streams ? "first" : "last"]
    while (rounds.length < ROUNDS) {
      const direct = JSON.parse(await spawned(argv(endpoint, CALLS_IN_A_ROUND, kilobytes, streams), {}))[key]
      rounds.push({
        direct,
        ours: JSON.parse(await run(argv(baseUrl, CALLS_IN_A_ROUND, kilobytes, streams)))[key],
      })
    }
    return {
      what,
      ours: `${median(rounds.map(({ ours }) => ours)).toFixed(1)} ms`,
      reference: `the provider directly, ${median(rounds.map(({ direct }) => direct)).toFixed(1)} ms`,
      figure: median(rounds.map(({ ours, direct }) => ours - direct)),
      unit: " ms",
      target: 5,
    }
  }
  const rows = [
    await added(`Added to a call of ${USUAL_KILOBYTES} KB`, USUAL_KILOBYTES, false),
    await added("Added to its first streamed byte", USUAL_KILOBYTES, true),
  ]

  await run(argv(baseUrl, 100, 1024, true))
  const before = megabytesHeld()
  const { first } = JSON.parse(await run(argv(baseUrl, 1000, 1024, true)))
  const after = megabytesHeld()

  await host.runtime.runPromise(Scope.close(scope, Exit.void))
  await close()
  provider.disconnect()
  return [
    ...rows,
    {
      what: `The host's memory after 1,000 calls of 1 MB, of ${first.toFixed(0)} ms each`,
      ours: `${after.toFixed(1)} MB`,
      reference: `before, ${before.toFixed(1)} MB`,
      figure: after / before,
      unit: "x",
      target: 1.1,
    },
  ]
}
