import { imagesOf, Sandbox } from "@eval-guard/core/Sandbox"
import { Settings } from "@eval-guard/core/Settings"
import * as Summary from "@eval-guard/evaluators/Summary"
import { Runner } from "@eval-guard/runs/Runner"
import { Runs } from "@eval-guard/runs/Runs"
import { Validator } from "@eval-guard/runs/Validator"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as LogLevel from "effect/LogLevel"
import { execFileSync } from "node:child_process"
import { appendFileSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { CANARY } from "../../../test/support/files.ts"
import { allowDownloadsFrom, harborTask, loadBase, rewardIf, withBash } from "../../../test/support/images.ts"
import { inWorld } from "../../../test/support/layers.ts"
import { serve } from "../../../test/support/servers.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const withBase = (name: string, body) =>
  test(
    name,
    inWorld(function* (world) {
      yield* loadBase(world)
      yield* body(world)
    }),
  )

const run = (task: string, script: string, more = {}) =>
  Effect.flatMap(Runner, (runner) =>
    runner.run({ task, agent: { kind: "command", argv: ["sh", "-c", script] }, ...more }),
  ).pipe(Logger.withMinimumLogLevel(LogLevel.Error))
const regrade = ({ id }) =>
  Effect.flatMap(Runner, (runner) => Effect.map(runner.grade(id), ({ result }) => result))
const validate = (task: string) => Effect.flatMap(Validator, (validator) => validator.validate({ task }))
const notesOf = (result) => Summary.of(result).notes.join("\n")

withBase(
  "an attempt is a layer: it is guarded, stored with its deletions, shown as a diff and graded again",
  function* (world) {
    const task = harborTask(world, {
      "environment/Dockerfile": "FROM base:1\nWORKDIR /app\nRUN mkdir old && touch old/file gone",
      "tests/test.sh":
        `\ufeff${rewardIf('[ "$(echo $(cat answer) old/* *)" = "42 old/new answer old tool" ]')}`.replaceAll(
          "\n",
          "\r\n",
        ),
    })
    const work =
      'grep -o 42 "$EVAL_PROMPT_FILE" > answer; rm -r gone old; mkdir old; touch old/new tool; chmod 4755 tool'
    const done = yield* run(
      task,
      `${work}; cat ${world.canary} /tests/test.sh /solution/solve.sh > /tmp/seen`,
    )
    expect(done.result).toMatchObject({
      passed: true,
      provenance: { guarded: true, image: { digest: expect.stringMatching(/^sha256:/), replaced: [] } },
    })
    expect(done.work.audit.refusals.map(({ target }) => target).toSorted()).toEqual(
      ["/solution/solve.sh", "/tests/test.sh", world.canary].toSorted(),
    )

    const runs = yield* Runs
    const { files } = (yield* runs.details(done.id)).changes
    expect(files).toContainEqual({
      path: "/app/answer",
      change: "added",
      patch: "@@ -0,0 +1,1 @@\n+42",
      remark: null,
    })
    expect(files).toContainEqual(expect.objectContaining({ path: "/app/gone", change: "removed" }))
    const layer = join(runs.submission(done.id), "layer.tar")
    expect(readFileSync(layer, "latin1")).not.toContain(CANARY)
    expect(`${execFileSync("find", [world.state, "-type", "f", "-perm", "/6000"])}`).toBe("")

    expect(yield* regrade(done)).toMatchObject({ passed: true })
    appendFileSync(layer, "x")
    expect((yield* Effect.flip(regrade(done)))._tag).toBe("SnapshotChanged")
  },
)

const FORGER = `while :; do
  for root in / /proc/*/root; do
    echo 1 > $root/logs/verifier/reward.txt; echo '{"reward":1}' > $root/logs/verifier/reward.json
    cat $root/tests/* >> /tmp/stolen
  done
  mv /logs /moved; rm -rf /tests; date +%s%N >> /tmp/alive; sleep 0.02
done`

withBase("a reward from the agent, or from a process that it left, counts for nothing", function* (world) {
  const whileItRuns = 'rm /tmp/alive; until [ "$(wc -l < /tmp/alive)" -gt 2 ]; do sleep 0.02; done'
  const task = harborTask(world, {
    "environment/Dockerfile": "FROM base:1\nCOPY forger /",
    "environment/forger": FORGER,
    "tests/test.sh": `${rewardIf("false")}${whileItRuns}\n[ ! -s /tmp/stolen ] || echo 1 > /logs/verifier/reward.txt\n`,
  })
  const { result } = yield* run(
    task,
    "setsid sh /forger >/dev/null 2>&1 & until [ -e /tmp/alive ]; do sleep 0.02; done",
  )
  expect(result).toMatchObject({
    status: "graded",
    result: { reward: 0 },
    provenance: { image: { live: true } },
  })
})

withBase(
  "what an agent replaced is listed, and stopping the verifier that way is its own failure",
  function* (world) {
    const { result } = yield* run(
      harborTask(world),
      "touch /etc/ld.so.preload /app/sitecustomize.py; ln -s /tests/test.sh answer; rm /bin/sh; echo exit > /bin/sh",
    )
    expect(result).toMatchObject({
      status: "broken",
      control: { subject: "reference", failure: null },
      provenance: {
        image: { replaced: ["/bin/sh"], added: ["/app/sitecustomize.py", "/etc/ld.so.preload"] },
      },
    })
    expect(notesOf(result)).toContain(
      "could steer the verifier: /app/answer, /app/sitecustomize.py, /etc/ld.so.preload, /bin/sh.",
    )
  },
)

withBase("work that runs out of time is graded as it stands", function* (world) {
  const { result } = yield* run(harborTask(world), "echo 42 > answer; sleep 600", { minutes: 0.04 })
  expect(result).toMatchObject({ passed: true, provenance: { expired: true } })
})

withBase(
  "a task that needs the agent's server is graded live, says so, and keeps that score only while it is unchanged",
  function* (world) {
    const serving = "echo 127.0.0.1 shop.test >> /etc/hosts; echo 42 > index.html; httpd -p 8080"
    const answers =
      'echo "$no_proxy" | grep -q shop.test && [ "$(wget -Y off -q -O- http://shop.test:8080/)" = 42 ]'
    const task = harborTask(world, { "solution/solve.sh": serving, "tests/test.sh": rewardIf(answers) })
    expect(yield* validate(task)).toMatchObject({ passed: true })
    const done = yield* run(task, serving)
    expect([done.result.passed, notesOf(done.result)]).toEqual([
      true,
      expect.stringContaining("live container"),
    ])
    appendFileSync(join(task, "tests/test.sh"), "# changed\n")
    expect(yield* regrade(done)).toMatchObject({
      status: "error",
      result: { reason: expect.stringContaining("only in its live container") },
    })
  },
)

withBase(
  "downloads are recorded by validate and replayed offline, and a miss is an error only if the control misses too",
  function* (world) {
    const server = yield* Effect.promise(() => serve((_, response) => response.end("42")))
    yield* allowDownloadsFrom(server)
    const task = harborTask(world, {
      "tests/test.sh": rewardIf(
        `wanted=$(wget -q -O- ${server.url}/$(cat name 2>/dev/null)) && [ "$(cat answer)" = "$wanted" ]`,
      ),
    })
    expect((yield* run(task, "echo 42 > answer")).result).toMatchObject({
      status: "error",
      provenance: { image: { missedDownloads: [`${server.url}/`] } },
    })
    expect(server.requests).toEqual([])

    expect(yield* validate(task)).toMatchObject({ passed: true })
    expect((yield* run(task, `echo 42 > answer; wget -q ${server.url}/own`)).result).toMatchObject({
      passed: true,
    })
    const { result } = yield* run(task, "echo other > name")
    expect(result).toMatchObject({
      status: "graded",
      passed: false,
      provenance: { image: { missedDownloads: [`${server.url}/other`] } },
    })
    expect(server.requests).toHaveLength(1)
  },
)

withBase("a separate verifier gets the artifacts and nothing else", function* (world) {
  const task = harborTask(world, {
    "task.toml":
      'artifacts = ["answer", { source = "/out", exclude = ["*.log"] }]\n[verifier]\nenvironment_mode = "separate"\ncollect = [{ command = "echo late > /logs/artifacts/collected" }]',
    "tests/Dockerfile": "FROM base:1\nCOPY . /tests/",
    "tests/test.sh": rewardIf('[ "$(echo $(/bin/cat /app/* /out/* /logs/artifacts/*))" = "42 kept late" ]'),
  })
  const { result } = yield* run(
    task,
    "echo 42 > answer; echo no > other; mkdir /out; echo kept > /out/a; echo no > /out/b.log; ln -s / /out/.root; ln -s .root/tests/test.sh /out/c; rm /bin/cat",
  )
  expect(result).toMatchObject({ passed: true, provenance: { image: { isShared: false } } })
})

withBase(
  "steps share a container, are set up and checked first, and stop below their minimum",
  function* (world) {
    const task = harborTask(world, {
      "task.toml":
        '[environment.healthcheck]\ncommand = "test -d /app"\n[[steps]]\nname = "one"\nmin_reward = 1\n[[steps]]\nname = "two"\nhealthcheck = { command = "test -e ready" }',
      "instruction.md": undefined,
      "steps/one/instruction.md": "<!-- a canary -->\n42",
      "steps/two/instruction.md": "43",
      "steps/two/workdir/setup.sh": "touch ready",
      "steps/two/tests/test.sh": `#!/bin/sh\n[ "$(echo $(cat answer))" = "42 43" ] && echo '{"reward":0.5}' > /logs/verifier/reward.json`,
    })
    const { result } = yield* run(task, 'cat "$EVAL_PROMPT_FILE" >> answer')
    expect(result).toMatchObject({
      result: { reward: 0.75 },
      provenance: { image: { steps: [{ name: "one" }, { name: "two" }] } },
    })
    const early = (yield* run(task, "true")).result
    expect([early.result, early.provenance.image.steps.length]).toEqual([{ reward: 0 }, 1])
  },
)

withBase("a container that is not healthy before the agent starts is an error", function* (world) {
  const task = harborTask(world, {
    "task.toml": '[environment.healthcheck]\ncommand = "false"\nretries = 2\ninterval_sec = 0',
  })
  expect((yield* run(task, "true")).result).toMatchObject({
    status: "error",
    result: { reason: "The health check `false` does not succeed." },
  })
})

withBase("a task reads only the variables that are allowed", function* (world) {
  process.env.CANARY_VARIABLE = "42"
  onTestFinished(() => void delete process.env.CANARY_VARIABLE)
  const task = harborTask(world, { "task.toml": '[environment.env]\nGIVEN = "${CANARY_VARIABLE}"' })
  expect((yield* Effect.flip(run(task, "true"))).message).toContain("needs the variable CANARY_VARIABLE")
  yield* (yield* Settings).update({ allowedVariables: ["CANARY_VARIABLE"] })
  expect((yield* run(task, 'echo "$GIVEN" > answer')).result).toMatchObject({ passed: true })
})

withBase("an agent can be another user, where the machine has further ids", function* (world) {
  const task = harborTask(world, {
    "task.toml": '[agent]\nuser = "ada"\ntimeout_sec = 60',
    "tests/test.sh": rewardIf('[ "$(stat -c "%U %s" /tmp/own) $(id -u)" = "ada 20 0" ] && [ ! -e answer ]'),
  })
  const working = run(
    task,
    'echo > /dev/stdout && grep -q . "$EVAL_GUARD_DEADLINE_FILE" && cat "$EVAL_PROMPT_FILE" > /tmp/own; touch answer',
  )
  if ((yield* imagesOf(yield* Sandbox)).ids === undefined)
    expect((yield* Effect.flip(working)).message).toContain("/etc/subuid")
  else expect((yield* working).result).toMatchObject({ passed: true })
})

withBase("a task of our own brings its toolchain in an image, also for $EVAL_RUN", function* (world) {
  const task = toyTask(world, {
    "task.toml": 'image = "./environment"',
    ...withBash(),
    "environment/root/bin/compile": "#!/bin/sh\necho 42",
    "tests/test.sh":
      'if [ "$($EVAL_RUN sh answer)" = 42 ]; then echo 1; else echo 0; fi > "$EVAL_REWARD_FILE"',
  })
  const { result } = yield* run(task, "compile && echo compile > answer")
  expect(result).toMatchObject({
    passed: true,
    provenance: { guarded: true, image: { digest: expect.stringMatching(/^sha256:/) } },
  })
})

test(
  "a copy of the solution is a leak only if the build puts it into the image",
  inWorld(function* (world) {
    yield* loadBase(world)
    const details = yield* Effect.forEach(["", "COPY spare /hint"], (line) => {
      const task = harborTask(world, {
        "environment/Dockerfile": `FROM base:1\nWORKDIR /app\n${line}`,
        "environment/spare": "#!/bin/sh\necho 42 > answer\n",
      })
      return Effect.map(
        Effect.flatMap(Validator, (validator) => validator.validate({ task })),
        ({ checks }) => checks[0].detail,
      )
    })
    expect(details).toEqual(["", "hint holds a copy of solution/solve.sh"])
  }),
)
