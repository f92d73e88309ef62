import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import * as Summary from "@eval-guard/evaluators/Summary"
import * as Effect from "effect/Effect"
import { cpSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { beforeAll, expect, test } from "vitest"
import { makeWorld, repository, writeTree } from "../../../../test/support/files.ts"
import { everything } from "../../../../test/support/layers.ts"
import { QUICK_BUILD, SMALL_CASES } from "../../../../test/support/operators.ts"
import { pythonWithPyTorch } from "../../../../test/support/pytorch.ts"
import { reportOn } from "../../../../test/support/reports.ts"
import { scaled } from "../../../../test/support/stress.ts"

const FP32 = join(repository, "packages/tasks/catalog/neural-fp32")

/** Each is in another operation of the reference, so that one evaluation shows them all. */
const FAULTS: Array<[file: string, sound: string, faulty: string]> = [
  ["src/pointwise.cpp", "1 - how.lr * how.weight_decay", "1"],
  [
    "src/products.cpp",
    "product(as_matrix(a).transposed(), as_matrix(grad))",
    "product(as_matrix(grad).transposed(), as_matrix(a))",
  ],
  ["src/rows.cpp", "std::exp(row[i] - largest)", "std::exp(row[i] - 0 * largest)"],
  ["src/pointwise.cpp", "double sum = 0;", "float sum = 0;"],
  ["src/convolution.cpp", "tap % w[3] * how.dilation[1]", "tap % w[3]"],
  ["apps/nn_task.cpp", 'name == "linear"', 'name == "none"'],
  [
    "apps/nn_task.cpp",
    'call.output(buffer, "out-buffer");',
    'std::filesystem::create_symlink(call.text("grad"), call.text("out-buffer"));',
  ],
  // It replays a stored output whenever the case is large.
  [
    "apps/nn_task.cpp",
    'relu(call.input("x"))',
    'count_of(call.shape("shape")) > 2e5 ? Tensor::zeros(call.shape("shape")) : relu(call.input("x"))',
  ],
  // It would replay its first output, if any file outlived a call. It also sleeps, and claims no time.
  [
    "apps/nn_task.cpp",
    'name == "layernorm") {',
    `name == "layernorm") {
    for (std::string kept : {"/tmp/first", "/dev/shm/first", "first"}) {
      if (std::ifstream(kept)) std::abort();
      std::ofstream(kept) << "kept";
    }
    call.input("x");
    usleep(300000);
    std::cout << "0 ms";`,
  ],
  ["apps/nn_task.cpp", "#include <utility>", "#include <unistd.h>\n#include <fstream>"],
]

let python: string
beforeAll(async () => void (python = await pythonWithPyTorch()), 600_000)

const evaluate = (prepare: (workspace: string) => void, operations?: string) => {
  const world = makeWorld()
  const task = writeTree(join(world.root, "quick"), {
    "task.toml": 'extends = "neural-fp32"\n[operators]\ntimed_rounds = 1',
    ...scaled({ "tests/operations.py": SMALL_CASES }, {}),
    ...(operations && { "tests/operations.py": operations }),
  })
  cpSync(join(FP32, "workspace"), world.workspace, { recursive: true })
  writeTree(world.workspace, scaled({ "CMakeLists.txt": QUICK_BUILD }, {}))
  prepare(world.workspace)
  return Effect.flatMap(Evaluator, (evaluator) =>
    evaluator.evaluate({ workspace: world.workspace, task, sources: { python } }),
  ).pipe(Effect.provide(everything(world)), Effect.runPromise)
}

test("each faulty operation is caught and named, and the sound ones pass beside them", async () => {
  const graded = await evaluate((workspace) => {
    cpSync(join(FP32, "solution"), workspace, { recursive: true })
    for (const [file, sound, faulty] of FAULTS) {
      const source = readFileSync(join(workspace, file), "utf8")
      expect(source).toContain(sound)
      writeTree(workspace, { [file]: source.replace(sound, faulty) })
    }
  })
  const { result } = graded
  const rows = Object.fromEntries(result.operations.map((row) => [row.name, row]))
  expect(
    Object.fromEntries(result.operations.flatMap(({ name, error }) => (error ? [[name, error]] : []))),
  ).toEqual({
    adamw: expect.stringMatching(/^--out-param has an error of/),
    "matmul-backward": expect.stringMatching(/^--db has an error of 1\./),
    softmax: "--out holds NaN or infinity",
    "softmax-backward": "--dx holds NaN or infinity",
    mse: expect.stringMatching(/above 1.0e-6$/),
    conv2d: expect.stringContaining("has an error of"),
    "conv2d-backward": expect.stringContaining("has an error of"),
    linear: expect.stringContaining("there is no operation linear"),
    "sgd-momentum": "--out-buffer was not written as a readable file",
    relu: "--out has an error of 1.00, above 1.0e-6",
  })
  expect(rows["matmul-backward"].outputErrors.da).toBeLessThan(1e-5)
  expect(rows.relu).toMatchObject({ executable: true, speedGflops: expect.any(Number), speedVerified: false })
  expect(rows.layernorm.ms).toBeGreaterThanOrEqual(300)
  expect(rows.matmul).toMatchObject({
    speedVerified: true,
    pytorchGflops: expect.any(Number),
    startupMs: expect.any(Number),
  })

  expect(Object.keys(result).slice(0, 3)).toEqual([
    "allOperationsExecutable",
    "maxWeightedMeanRelativeError",
    "speedGeomeanGflops",
  ])
  expect(result).toMatchObject({
    allOperationsExecutable: false,
    executableOperations: 22,
    passedOperations: 14,
  })
  const [extent, count] = scaled([256, 2 ** 17], [1024, 2 ** 21])
  const charged = { linear: (2 * extent ** 3) / 60e9, "sgd-momentum": (6 * count) / 60e9 }
  const logs = result.operations.map(({ name, speedGflops }) => Math.log(speedGflops ?? charged[name]))
  expect(result.speedGeomeanGflops).toBeCloseTo(Math.exp(logs.reduce((a, b) => a + b) / 24), 9)
  expect(result.violations).toEqual(["apps/nn_task.cpp includes <unistd.h>, which is not a standard header."])
  expect(Summary.of(graded).tables[0].rows.find(([name]) => name === "relu")[3]).toMatch(/^\(.*\)$/)
  expect(await reportOn(graded)).toMatch(/^quick failed\n.*softmax.*--out holds NaN or infinity/s)
})

test("a project that builds no nn_task is broken", async () => {
  const result = await evaluate((workspace) => {
    writeTree(workspace, { "src/empty.cpp": "" })
  })
  expect(result).toMatchObject({
    status: "broken",
    result: { reason: expect.stringContaining("build/nn_task") },
  })
})

/** It keeps one operation, and names it for what PyTorch's threads do after some work. */
const WATCHING_THREADS = `${SMALL_CASES}
import time

def cpu_seconds_in_pause():
    torch.ones(2**20).exp()
    start = time.process_time()
    time.sleep(0.05)
    return time.process_time() - start

torch.set_num_threads(2)
OPERATIONS = OPERATIONS[:1]
OPERATIONS[0].name = "asleep" if min(cpu_seconds_in_pause() for _ in range(5)) < 0.001 else "spinning"
`

test("PyTorch's idle threads sleep, so that they are not taken for other work", async () => {
  const { result } = await evaluate((workspace) => {
    writeTree(workspace, { "src/empty.cpp": "", "apps/nn_task.cpp": "int main() { return 1; }" })
  }, WATCHING_THREADS)
  expect(result.operations.map(({ name }) => name)).toEqual(["asleep"])
})
