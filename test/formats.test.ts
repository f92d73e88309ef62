/** One sample of each stored format. They stand for what users have on disk, so they are never changed. */
import * as Batch from "@eval-guard/batches/Batch"
import * as Plan from "@eval-guard/batches/Plan"
import { Guard } from "@eval-guard/core/Guard"
import * as RunHandoff from "@eval-guard/core/RunHandoff"
import * as Settings from "@eval-guard/core/Settings"
import * as Workspaces from "@eval-guard/core/Workspaces"
import { Jobs } from "@eval-guard/runs/Jobs"
import { Runs } from "@eval-guard/runs/Runs"
import { Installer } from "@eval-guard/tasks/Installer"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { createHash } from "node:crypto"
import { readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { fixture, listTree, type World, writeTree } from "./support/files.ts"
import { inWorld } from "./support/layers.ts"

const SAMPLES = fixture("formats/1")
const NAMES = listTree(SAMPLES).filter((name) => statSync(join(SAMPLES, name)).isFile())

/** Some files are named after the hash of a path. */
const placeOf = ({ root }: World, name: string) => {
  const hash = (path: string, digits: number) =>
    createHash("sha256").update(join(root, path)).digest("hex").slice(0, digits)
  return name
    .replace("WORKSPACE", hash("ws", 32))
    .replace("HALFWAY", hash("halfway", 32))
    .replace("PLAN", hash("plan.toml", 16))
}

const lay = (world: World) =>
  writeTree(
    world.root,
    Object.fromEntries(
      NAMES.map((name) => [
        placeOf(world, name),
        readFileSync(join(SAMPLES, name), "utf8").replaceAll("/home/ada", world.root),
      ]),
    ),
  )

const openAll = ({ root, workspace }: World) =>
  Effect.gen(function* () {
    const [jobs, runs, installer] = yield* Effect.all([Jobs, Runs, Installer])
    const session = yield* (yield* Guard).open({ workspace, id: "one" })
    const plan = yield* Plan.read(join(root, "plan.toml"))
    return yield* Effect.all({
      settings: Settings.readProfile("default"),
      deadline: session.deadline,
      audit: session.audit,
      timeline: session.timeline,
      installation: Effect.flatten(Workspaces.installation(workspace)),
      visitors: Workspaces.visitors(workspace),
      outcomes: Effect.forEach(["20261225193121552-68781c", "20261225193123320-d58d2e"], (id) =>
        Effect.map(jobs.outcome(id), Option.getOrThrow),
      ),
      run: runs.get("20261225193123341-6afb61"),
      details: runs.details("20261225193123341-6afb61"),
      handoff: RunHandoff.read(join(root, "ticket.json")),
      summary: Batch.summary(plan),
      held: Effect.flatMap(Batch.folderOf(plan), Batch.runsOf),
      // The folder counts as empty only once the journal has been undone.
      reinstalled: installer.install({ task: plan.tasks[0], workspace: join(root, "halfway") }),
    })
  }).pipe(Effect.scoped)

test(
  "what was stored in format 1 opens whole",
  inWorld(function* (world) {
    lay(world)
    const audit = { refusals: [{ target: "/etc/shadow", by: "cat" }] }
    const result = { status: "graded", result: { reward: 1 }, provenance: { guarded: true, audit } }
    const opened = yield* openAll(world)
    expect(opened).toMatchObject({
      settings: { timeLimitMinutes: 45 },
      deadline: { endsAt: expect.any(Number) },
      audit,
      installation: { workspace: world.workspace },
      visitors: [{ host: "library" }],
      outcomes: [{ prompt: "Put 42 into answer." }, result],
      run: { result, model: "some-model", usage: { inputTokens: 100 }, marks: { passed: true } },
      details: { changes: { files: [{ path: "answer", change: "modified" }] } },
      handoff: { prompt: "Put 42 into answer.", setup: { settings: { toolBlacklist: ["web_*"] } } },
      summary: { rows: [{ agent: "lost", errors: 1, pending: 0 }] },
    })
    expect(opened.details.timeline.map(({ type }) => type).join()).toBe(
      "message,command,exit,write,usage,idle",
    )
    expect(opened.timeline).toEqual(expect.arrayContaining(opened.details.timeline))
  }),
)

test(
  "a file that is cut short, or from a newer release, is named and left as it is",
  inWorld(function* (world) {
    for (const [index, name] of NAMES.filter((each) => /(?<!batch)\.json$/.test(each)).entries()) {
      const file = join(lay(world), placeOf(world, name))
      const whole = readFileSync(file, "utf8")
      const spoilt =
        index % 4 === 0 ? whole.replace('"formatVersion": 1', '"formatVersion": 2') : whole.slice(0, 30)
      writeFileSync(file, spoilt)
      const { message } = yield* Effect.flip(openAll(world))
      expect([message, readFileSync(file, "utf8")]).toEqual([
        expect.stringContaining(`Cannot read ${file}: `),
        spoilt,
      ])
    }
  }),
)
