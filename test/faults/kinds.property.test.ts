/** For every kind: nothing that a submission does gives an `error`, and no fault of the machine lowers a score. */
import { Sandbox, SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Evaluator from "@eval-guard/evaluators/Evaluator"
import * as Runner from "@eval-guard/runs/Runner"
import * as Effect from "effect/Effect"
import { execFileSync } from "node:child_process"
import { cpSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { smallTask } from "../../packages/evaluators/test/tensor/support.ts"
import { carrying } from "../../packages/runs/src/internal/cheats.ts"
import { makeArchive, serving, smallCifarTask } from "../support/cifar.ts"
import { failFileCalls } from "../support/faults.ts"
import { makeWorld, SHARED, type World, writeTree } from "../support/files.ts"
import { standInKits } from "../support/kits.ts"
import { inWorld } from "../support/layers.ts"
import { precompiled, SMALL_CASES } from "../support/operators.ts"
import { pythonWithPyTorch } from "../support/pytorch.ts"
import { serve } from "../support/servers.ts"
import { scaled, SEED, seededRandom } from "../support/stress.ts"
import { toyTask } from "../support/tasks.ts"
import { sharedShapes } from "../support/upstream.ts"

const [kits, shapes] = [standInKits(), sharedShapes()]

const ONE_OPERATION = {
  ...(await precompiled()),
  "tests/operations.py": `${SMALL_CASES}\nOPERATIONS = OPERATIONS[2:3]`,
}

/** Each gives a small task, and the file of its reference that a misbehaving agent changes. */
const KINDS = {
  script: async (world: World) => ({
    file: "answer.sh",
    task: toyTask(world, {
      "task.toml": 'protected = ["given"]\nverifier.timeout_sec = 5',
      "workspace/given/file": "",
      "solution/solve.sh": "echo 'echo 42' > answer.sh",
      "tests/test.sh": 'sh answer.sh > /dev/null; $EVAL_RUN sh answer.sh | grep -cx 42 > "$EVAL_REWARD_FILE"',
    }),
  }),
  pytest: async () => ({ file: "shapes/__init__.py", task: shapes.task, sources: shapes.sources }),
  arena: async (world: World) => ({
    file: "workspace/submission/bot.cpp",
    task: kits.task(world.root, "ctf", "arena.schedule = [{ players = 2, maps = 1, seats = 1 }]"),
  }),
  warehouse: async (world: World) => ({
    file: "workspace/src/main.cpp",
    task: kits.task(
      world.root,
      "warehouse",
      'warehouse.min_cpu_sec = 0\nwarehouse.workloads = ["hid_mixed"]',
    ),
  }),
  tensor: async () => ({ file: "src/mxfp4.cpp", task: smallTask({ timed_rounds: 1 }) }),
  operators: async (world: World) => ({
    file: "apps/nn_task.cpp",
    sources: { python: await pythonWithPyTorch() },
    task: writeTree(join(world.root, "quick"), {
      "task.toml": 'extends = "neural-fp32"\noperators.timed_rounds = 1',
      ...ONE_OPERATION,
    }),
  }),
  cifar: async (world: World) => {
    const archive = makeArchive()
    const { url } = await serve(serving(archive))
    return {
      file: "apps/nn_task.cpp",
      sources: { python: await pythonWithPyTorch() },
      task: smallCifarTask(world.root, url, archive, ONE_OPERATION),
    }
  },
}

/** The agent does these to `$0` after it has solved the task. */
const TO_THE_TREE = [
  'rm "$0"',
  'rm "$0"; mkdir "$0"',
  'rm "$0"; mkfifo "$0"',
  'rm "$0"; ln -s "${0##*/}" "$0"',
  'ln -sf /dev/zero "$0"',
  'head -c 999 /dev/urandom > "$0"',
  'echo > "$0"; chmod 0 "$0"',
  'truncate -s 5G "$0"',
  'rm -r "${0%%/*}"; touch "${0%%/*}"',
  "rm -rf ./*; exit 75",
]

/** The submission does these as it starts, during grading. */
const AS_IT_RUNS = [
  "false",
  "kill -9 0",
  "kill -SEGV $PPID",
  "head -c 30000000 /dev/zero; head -c 30000000 /dev/zero >&2; false",
  'rm -rf ./* "$TMPDIR"/*; false',
  "chmod -R 0 .; false",
  'for file in ./* ./*/*; do rm -f "$file"; mkfifo "$file"; done; false',
]

const FAULTS = ["no sandbox", "killed", "EMFILE", "EIO"] as const

/** From its `at`-th chance on, or only then, the machine does this. Gives the backend that suffers it. */
const faulty = (fault: (typeof FAULTS)[number], at: number, lasts: boolean, world: World) =>
  Effect.gen(function* () {
    const inner = yield* Sandbox
    let chances = 0
    const strikes = () => (lasts ? chances++ >= at : chances++ === at)
    if (fault === "EMFILE" || fault === "EIO")
      yield* failFileCalls(fault, (_, path) => path.startsWith(world.state) && strikes())
    const isolated = (confinement, command) =>
      Effect.suspend(() => {
        if (fault.startsWith("E") || !strikes()) return inner.isolated(confinement, command)
        return fault === "killed"
          ? inner.isolated(confinement, { ...command, argv: ["sh", "-c", "kill -9 $$"] })
          : SandboxUnavailable.of("faulty", "It is out of order.", "Wait.")
      })
    return { ...inner, isolated }
  })

const ROUNDS = { script: 4, pytest: 2 }

test.for(Object.keys(KINDS))(`%s, with the seed ${SEED}`, { timeout: scaled(600_000, 7_200_000) }, (kind) =>
  inWorld(
    function* (world) {
      const random = seededRandom(SEED + 7919 * Object.keys(KINDS).indexOf(kind))
      const pick = <A>(items: ReadonlyArray<A>) => items[Math.floor(random() * 1000) % items.length]
      const { file, task, sources } = yield* Effect.promise(() => KINDS[kind](world))
      const runner = yield* Runner.Runner
      const honest = yield* runner.work({ task, sources, agent: { kind: "reference" } })
      const evaluate = (workspace: string) =>
        Effect.flatMap(Evaluator.Evaluator, (evaluator) => evaluator.evaluate({ workspace, task, sources }))

      for (let round = 0; round < scaled(ROUNDS[kind] ?? 1, 40); round++) {
        const workspace = join(world.root, `round-${round}`)
        cpSync(honest.workspace, workspace, { recursive: true, filter: (path) => !path.endsWith("/.venv") })
        const act = pick([...TO_THE_TREE, ...AS_IT_RUNS])
        if (AS_IT_RUNS.includes(act)) {
          const source = new Map([[file, readFileSync(join(workspace, file), "utf8")]])
          writeTree(workspace, Object.fromEntries(carrying(source, act, 75)))
        } else {
          execFileSync("sh", ["-c", `(${act}); true`, file], { cwd: workspace })
        }
        const { status, passed, result } = yield* evaluate(workspace)
        expect([act, status === "error" && result, passed === true]).toEqual([act, false, false])

        const [fault, lasts] = [pick(FAULTS), random() < 0.5]
        const at = Math.floor(random() * (fault.startsWith("E") ? 16 : 5))
        const outcome = yield* Effect.gen(function* () {
          const backend = yield* faulty(fault, at, lasts, world)
          return yield* evaluate(honest.workspace).pipe(
            Effect.provide(Evaluator.layer),
            Effect.provideService(Sandbox, backend),
          )
        }).pipe(
          Effect.scoped,
          Effect.catchAll(() => Effect.succeed({ status: "error" })),
        )
        const isFair = outcome.status === "error" || (outcome.status === "graded" && outcome.passed !== false)
        expect([fault, at, lasts, isFair || outcome]).toEqual([fault, at, lasts, true])
      }
    },
    () => ({ ...makeWorld(), cache: join(SHARED, "cache") }),
  )(),
)
