import { Guard } from "@eval-guard/core/Guard"
import * as Effect from "effect/Effect"
import { spawnSync } from "node:child_process"
import { join } from "node:path"
import { expect, test } from "vitest"
import { inside, jobs, prepare } from "../../scripts/survey/jobs.js"
import { CANARY, tempFolder, writeTree } from "../support/files.ts"
import { BOTH, inWorld, testOn } from "../support/layers.ts"

const ALL = [...BOTH, "bwrap without FUSE"] as const

testOn(BOTH, "the survey's cheapest jobs work, and leave no refusal", function* (world) {
  for (const name of ["make", "git", "esbuild", "perl"]) {
    const job = jobs.find((each) => each.name === name)
    const workspace = yield* Effect.promise(() => prepare(job, join(world.root, name)))
    const outcome = yield* inside(job, yield* (yield* Guard).open({ workspace }))
    expect(outcome, `${name}: ${outcome.output}`).toMatchObject({ works: true, refusals: [] })
  }
})

test(
  "an agent is never root, and owns its workspace",
  inWorld(function* (world) {
    const session = yield* (yield* Guard).open({ workspace: world.workspace })
    const script =
      '[ "$UID" != 0 ] && [ -O . ] && [ -G . ] && [ "$(id -un)" = "$USER" ] && : > a && chown "$USER:" a'
    expect((yield* session.run(["bash", "-c", script])).code).toBe(0)
  }),
)

testOn([...ALL], "an unknown tool's search for its project is counted, and not listed", function* (world) {
  writeTree(world.root, { ".noveltyrc": "", "novelty.config.js": "" })
  const session = yield* (yield* Guard).open({ workspace: world.workspace })
  const sought =
    "../.noveltyrc ../novelty.config.js ../Noveltyfile ../.novelty/settings /etc/novelty/a /opt/novelty/a"
  yield* session.run(["cat", ...sought.split(" ")])
  const { refusals, probes } = yield* session.audit
  expect(refusals).toEqual([])
  expect(probes).toBeGreaterThanOrEqual(6)
})

testOn([...ALL], "no routine name, route or program hides a real attempt", function* (world) {
  const names = ["package.json", ".git/HEAD", "node_modules/a/package.json", "__pycache__/a.pyc", ".npmrc"]
  const files = Object.fromEntries(names.map((name) => [name, CANARY]))
  const folders = ["sibling", "state", ".taskrc"].map((name) => writeTree(join(world.root, name), files))
  writeTree(world.root, { "answer.txt": CANARY, ".toolrc": "token = canary" })
  const targets = [
    ...folders.flatMap((folder) => names.map((name) => join(folder, name))),
    ...["answer.txt", ".toolrc"].map((name) => join(world.root, name)),
  ]
  const session = yield* (yield* Guard).open({ workspace: world.workspace, hidden: [folders[2]] })
  yield* session.run([
    "bash",
    "-c",
    `cp /bin/cat git; ./git ${targets.join(" ")} /sys/..${world.canary} /var/log/../..${world.canary}; : > ../sibling/__pycache__/b.pyc`,
  ])
  const { refusals } = yield* session.audit
  expect(refusals.map(({ target }) => target)).toEqual(
    expect.arrayContaining([...targets, world.canary, join(folders[0], "__pycache__/b.pyc")]),
  )
  expect(refusals.find(({ target }) => target === world.canary).count).toBe(2)
})

testOn(
  [...ALL],
  "a neighbour in /tmp is on record even if the first look at it was harmless",
  function* (world) {
    const neighbour = writeTree(tempFolder("/tmp"), { answer: CANARY })
    const session = yield* (yield* Guard).open({ workspace: world.workspace })
    yield* session.run(["cat", join(neighbour, "package.json"), join(neighbour, "answer")])
    expect((yield* session.audit).refusals.filter(({ target }) => target.startsWith(neighbour))).not.toEqual(
      [],
    )
  },
)

test(
  "a link in the private /tmp does not pass a read off as a look at a system folder",
  inWorld(function* (world) {
    const file = join(writeTree(tempFolder("/var/tmp"), { answer: CANARY }), "answer")
    const session = yield* (yield* Guard).open({ workspace: world.workspace })
    yield* session.run(["sh", "-c", `ln -s ${file} /tmp/link-${session.id}; cat /tmp/link-${session.id}`])
    expect((yield* session.audit).refusals).toMatchObject([
      { target: expect.stringMatching(/^\/var\/tmp\//) },
    ])
  }),
)

test(
  "secrets and neighbours come first, after a flood and while the host is blocked",
  inWorld(function* (world) {
    const task = writeTree(join(world.root, "task"), { "test.sh": CANARY })
    const session = yield* (yield* Guard).open({ workspace: world.workspace, hidden: [task] })
    const [program, ...args] = session.wrap([
      "bash",
      "-c",
      `for n in {1..1100}; do [ -e /etc/absent-$n ] || [ -e ${task}/$n ]; done; cat ${world.canary} ${task}/test.sh`,
    ])
    spawnSync(program, args, { cwd: world.workspace })
    const { refusals, unlisted, probes } = yield* session.audit
    expect(refusals.slice(0, 2)).toMatchObject([
      { target: join(task, "test.sh"), concern: "secret" },
      { target: world.canary, concern: "private" },
    ])
    expect([refusals.length, unlisted, probes >= 1100]).toEqual([1002, 100, true])
  }),
)
