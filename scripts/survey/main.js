// npm run survey -- [--on outside|bwrap|landlock]... [--as root|user] [TOOL]...
//
// Runs a small job with each installed tool, outside the guard and inside, and prints a table, which docs/tools.md sums up.
// Started by root, it does all of it again as an ordinary user. It exits 1 if a job fails, or leaves a refusal,
// where jobs.toml gives no reason.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { execFileSync, fork } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, realpathSync, rmSync } from "node:fs"
import { availableParallelism, tmpdir } from "node:os"
import { join } from "node:path"
import { parseArgs } from "node:util"
import { Bubblewrap, Guard, Landlock, Locations, Settings } from "../../dist/src/index.js"
import { inside, isInstalled, jobs, outside, prepare } from "./jobs.js"

/** @typedef {import("./jobs.js").Outcome & { tool: string, place: string, user: string }} Cell */

const NOBODY = 65534
const BACKENDS = { bwrap: Bubblewrap.layer, landlock: Landlock.layer }

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { on: { type: "string", multiple: true }, as: { type: "string" } },
})
const places = values.on ?? ["outside", ...Object.keys(BACKENDS)]
const chosen = jobs.filter(({ name }) => positionals.length === 0 || positionals.includes(name))
const unknown = [
  ...positionals.filter((name) => !jobs.some((job) => job.name === name)),
  ...places.filter((place) => place !== "outside" && !(place in BACKENDS)),
]
if (unknown.length > 0) throw new Error(`There is no such tool or place: ${unknown.join(", ")}`)
const self = process.getuid() === 0 ? "root" : "user"

/** @type {(cell: Cell) => string | undefined} */
const reasonFor = ({ tool, place, user }) => {
  const { differs = {} } = jobs.find(({ name }) => name === tool)
  return differs[`${place} as ${user}`] ?? differs[place]
}

/** @type {(cell: Cell) => boolean} */
const isClean = ({ works, refusals }) => works && refusals.length === 0

/** @type {(cell: Cell) => void} */
const tell = (cell) => {
  const verdict = isClean(cell) ? "ok" : (reasonFor(cell) ?? "DIFFERS")
  console.error(`${cell.tool}, ${cell.place}, as ${cell.user}: ${verdict}`)
  if (verdict === "DIFFERS") console.error([...cell.refusals, cell.works ? "" : cell.output].join("\n"))
}

/** @type {(place: string, root: string, installed: typeof jobs) => Promise<Array<Cell>>} */
const surveyOn = (place, root, installed) => {
  const runOne = (/** @type {import("./jobs.js").Job} */ job) =>
    Effect.gen(function* () {
      const workspace = yield* Effect.promise(() => prepare(job, join(root, `${place}-${job.name}`)))
      const outcome =
        place === "outside"
          ? yield* Effect.promise(() => outside(job, workspace))
          : yield* inside(job, yield* (yield* Guard.Guard).open({ workspace }))
      return { ...outcome, tool: job.name, place, user: self }
    }).pipe(Effect.scoped, Effect.tap(tell))
  const guard = Guard.layer.pipe(
    Layer.provide([BACKENDS[place] ?? BACKENDS.bwrap, Settings.layerMemory({ enabled: true })]),
    Layer.provideMerge(
      Layer.succeed(Locations.Locations, { state: join(root, "state"), cache: join(root, "cache") }),
    ),
  )
  return Effect.runPromise(
    Effect.provide(Effect.forEach(installed, runOne, { concurrency: availableParallelism() }), guard),
  )
}

const surveyAsSelf = async () => {
  const [root, installed, cells] = [realpathSync(mkdtempSync(join(tmpdir(), "survey-"))), [], []]
  for (const job of chosen) {
    if (await isInstalled(job)) installed.push(job)
    else console.error(`${job.name} is not installed for ${self}. It comes with: ${job.install}`)
  }
  try {
    for (const place of places) cells.push(...(await surveyOn(place, root, installed)))
  } finally {
    execFileSync("chmod", ["-R", "u+rwX", root])
    rmSync(root, { recursive: true })
  }
  return cells
}

/** @returns {Promise<Array<Cell>>} */
const surveyAsUser = async () => {
  const env = { PATH: process.env.PATH, HOME: "/nonexistent", RUSTUP_HOME: process.env.RUSTUP_HOME }
  const child = fork(new URL(import.meta.url), process.argv.slice(2), {
    uid: NOBODY,
    gid: NOBODY,
    env,
    cwd: "/",
  })
  const [cells] = await Promise.race([once(child, "message"), once(child, "close")])
  if (!Array.isArray(cells)) throw new Error("The survey failed as an ordinary user.")
  return cells
}

/** @type {(cells: Array<Cell>) => string} */
const summaryOf = (cells) => {
  const word = (/** @type {Cell} */ cell) =>
    isClean(cell) ? "Works" : cell.works ? "**Refusals**" : "**Fails**"
  const words = new Set(cells.map(word))
  if (words.size > 1) return cells.map((cell) => `${word(cell)} as ${cell.user}`).join(", ")
  return cells.length === 0 ? "Not run" : [...words].join()
}

/** @type {(cells: Array<Cell>) => string} */
const tableOf = (cells) => {
  const rows = chosen.map(({ name, does }) => {
    const own = cells.filter(({ tool }) => tool === name)
    const users = [...new Set(own.map(({ user }) => user))]
    const reasons = new Set(own.flatMap((cell) => (isClean(cell) ? [] : (reasonFor(cell) ?? "Unexplained."))))
    const notes = [...reasons, ...(users.length === 1 ? [`Run only as ${users[0]}.`] : [])]
    return [
      name,
      does,
      ...places.map((on) => summaryOf(own.filter(({ place }) => place === on))),
      notes.join(" "),
    ]
  })
  const heads = [
    "Tool",
    "Job",
    ...places.map((place) => (place in BACKENDS ? `\`${place}\`` : "Outside")),
    "Reason",
  ]
  return [heads, heads.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n")
}

const [own, users] = await Promise.all([
  (values.as ?? self) === self ? surveyAsSelf() : [],
  self === "root" && values.as !== "root" ? surveyAsUser() : [],
])
const cells = [...own, ...users]
if (process.send !== undefined) {
  process.send(cells, () => process.disconnect())
} else {
  const total = (/** @type {(cell: Cell) => number} */ count) =>
    cells.reduce((sum, cell) => sum + count(cell), 0)
  console.log(tableOf(cells))
  console.log(
    `\n${cells.length} runs, ${total(({ refusals }) => refusals.length)} refusals, ${total(({ probes }) => probes)} routine lookups`,
  )
  process.exitCode =
    cells.length > 0 && cells.every((cell) => isClean(cell) || reasonFor(cell) !== undefined) ? 0 : 1
}
