/** Every format that people write or hand over, damaged at random. Each must be read or refused, and never crash. */
import * as Plan from "@eval-guard/batches/Plan"
import * as Agents from "@eval-guard/runs/Agents"
import * as Task from "@eval-guard/tasks/Task"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { execFileSync } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, test } from "vitest"
import { unpack } from "../packages/batches/src/internal/archive/unpack.ts"
import { parseDockerfile, scriptOf } from "../packages/images/src/internal/dockerfile.ts"
import { assignmentsOf } from "../packages/images/src/internal/words.ts"
import { readSuiteFile } from "../packages/tasks/src/internal/suite/importer.ts"
import { EXAMPLE_AGENT, repository, writeTree } from "./support/files.ts"
import { harborTask } from "./support/images.ts"
import { inWorld } from "./support/layers.ts"
import { scaled, SEED, seededRandom } from "./support/stress.ts"
import { toyTask } from "./support/tasks.ts"

const ROUNDS = scaled(60, 5000)
const PIECES = [
  '"',
  "'",
  "\\",
  "\n",
  "\r",
  "\0",
  "[",
  "]]",
  "{{",
  "${",
  "}",
  "<<",
  "=",
  "#",
  "../",
  "\\u0000",
  "-1",
  "1e999",
  "*",
  "\uFEFF",
  "__proto__",
  "x".repeat(5000),
]

const damage = (sample: Buffer, random: () => number) => {
  const below = (limit: number) => Math.floor(random() * limit)
  let bytes = sample
  for (let edits = 1 + below(3); edits > 0; edits--) {
    const [at, from] = [below(bytes.length), below(sample.length)]
    const piece = [
      Buffer.from(PIECES[below(PIECES.length)]),
      sample.subarray(from, from + below(40)),
      Buffer.of(below(256)),
    ]
    bytes = Buffer.concat([bytes.subarray(0, at), piece[below(3)], bytes.subarray(at + below(2) * below(8))])
  }
  return bytes
}

const HARBOR = `version = "1.0"
artifacts = ["/app/out", { source = "/logs/a" }]
[agent]
timeout_sec = 90.0
user = "root"
[verifier]
env = { A = "\${B:-c}" }
[environment]
memory = "2G"
storage_mb = 100
healthcheck = { command = "true", retries = 2 }
`
const DOCKERFILE = `ARG BASE=debian
FROM \${BASE}:13 AS one
ENV A="b c" D=\${A:-e} \\
  # a comment
  F='g'
RUN <<-END cat > file
\techo "$A" $((1 << 2))
\tEND
COPY --from=one --chmod=755 ["a b", "/c/"]
`
const PLAN =
  'tasks = ["tasks/toy", { suite = "tasks", exclude = ["toy"], sample = 1 }]\nminutes = 2\n[agents.a]\ncommand = ["true"]\nendpoint = "http://localhost/v1"\n'

const inFile = (name, read) => (world, bytes) => read(join(writeTree(world.root, { [name]: bytes }), name))

const FORMATS = {
  "an agent's file": [
    () => readFileSync(EXAMPLE_AGENT, "utf8").replace(/include.*/, ""),
    inFile("agent.toml", (path) => Agents.find(path)),
  ],
  "a suite's file": [
    () => readFileSync(join(repository, "packages/tasks/suites/polyglot-go.toml")),
    inFile("suite.toml", readSuiteFile),
  ],
  "a plan": [
    (world) => toyTask(world) && toyTask(world, {}, "other") && PLAN,
    inFile("plan.toml", (path) => Plan.read(path)),
  ],
  "Harbor's task.toml": [
    () => HARBOR,
    (world, bytes) => Task.load(harborTask(world, { "task.toml": bytes })),
  ],
  "a Dockerfile": [
    () => DOCKERFILE,
    (_, bytes) =>
      Effect.promise(async () =>
        (await parseDockerfile(`${bytes}`)).map((each) => [
          scriptOf(each),
          assignmentsOf(each.text, { A: "$A" }),
        ]),
      ),
  ],
  "an export": [
    (world) => execFileSync("tar", ["--format=pax", "--blocking-factor=1", "-c", "-C", toyTask(world), "."]),
    inFile("export.tar", (path) =>
      unpack(
        path,
        writeTree(join(dirname(path), `out-${readdirSync(dirname(path)).length}`), {}),
        () => true,
      ),
    ),
  ],
}

test.for(Object.keys(FORMATS))("%s", (name) =>
  inWorld(function* (world) {
    const [sampleIn, read] = FORMATS[name]
    const [sample, random] = [Buffer.from(sampleIn(world)), seededRandom(SEED)]
    yield* read(world, sample)
    for (let round = 0; round < ROUNDS; round++) {
      const bytes = damage(sample, random)
      const exit = yield* Effect.exit(Effect.suspend(() => read(world, bytes)))
      const crashes = Exit.isFailure(exit) ? [...Cause.defects(exit.cause)] : []
      expect(crashes, JSON.stringify(`${bytes}`.slice(0, 1000))).toEqual([])
    }
  })(),
)
