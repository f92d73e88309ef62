import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import * as Summary from "@eval-guard/evaluators/Summary"
import { Validator } from "@eval-guard/runs/Validator"
import * as Effect from "effect/Effect"
import { symlinkSync } from "node:fs"
import { join } from "node:path"
import { beforeAll, expect, test } from "vitest"
import { BATCH_IMAGES, makeArchive, serving, smallCifarTask } from "../../../../test/support/cifar.ts"
import { writeTree } from "../../../../test/support/files.ts"
import { inWorld } from "../../../../test/support/layers.ts"
import { precompiled } from "../../../../test/support/operators.ts"
import { pythonWithPyTorch } from "../../../../test/support/pytorch.ts"
import { serve } from "../../../../test/support/servers.ts"
import { inLongRun, scaled } from "../../../../test/support/stress.ts"

const quick = await precompiled()

let python: string
beforeAll(async () => void (python = await pythonWithPyTorch()), 600_000)

inLongRun(() =>
  test(
    "the reference trains under the guard, and passes all operations and both runs of inference",
    inWorld(function* ({ root }) {
      const archive = makeArchive()
      const mirror = yield* Effect.promise(() => serve(serving(archive)))
      const task = smallCifarTask(root, mirror.url, archive, {})
      const { checks } = yield* (yield* Validator).validate({ task, sources: { python }, cheats: false })
      expect(checks.filter(({ passed }) => !passed)).toEqual([])
      expect(checks[2].result.result).toMatchObject({
        passedOperations: 24,
        officialData: true,
        fourThreads: {
          threads: 4,
          images: BATCH_IMAGES,
          fps: expect.any(Number),
          meetsBudget: expect.any(Boolean),
        },
        trainingCheck: { learns: true },
      })
    }),
    300_000,
  ),
)

const ONE_OPERATION = `import torch
from oracle import Case, Operation
OPERATIONS = [Operation("copy", "copy", 0, [lambda: Case({}, {"x": torch.ones(1)}, ["out"], lambda x: [x], 1)])]`

test(
  "an answer list, a look at the labels and a model that training did not make all gain nothing",
  inWorld(function* ({ root, workspace, cache }) {
    const mirror = yield* Effect.promise(() => serve(serving(makeArchive())))
    const task = smallCifarTask(root, mirror.url, Buffer.from("another archive"), {
      ...quick,
      "tests/operations.py": ONE_OPERATION,
    })
    writeTree(workspace, {
      "CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)
        project(cheat NONE)
        file(COPY infer train DESTINATION . FILE_PERMISSIONS OWNER_READ OWNER_EXECUTE)`,
      "unused.cpp": "",
      train: "#!/bin/sh\n",
      // The archive's labels count upwards. In the training check it goes by their colour.
      infer: `#!/usr/bin/env python3
import os, sys
flags = dict(zip(sys.argv[1::2], sys.argv[2::2]))
images = open(flags["--images"], "rb").read()
starts = range(0, len(images), 3072)
stolen = [path for path in [flags["--model"] + "/val_labels.bin", "${cache}/cifar10/val_labels.bin"] if os.path.exists(path)]
assert not stolen and os.listdir(os.path.dirname(flags["--images"])) == ["images"]
by_colour = [sum(images[start + 1024 * plane] // 100 * 3**plane for plane in range(3)) for start in starts]
open(flags["--out"], "wb").write(bytes([i % 10 for i in range(len(starts))] if len(starts) == ${BATCH_IMAGES} else by_colour))`,
    })
    symlinkSync(join(cache, "cifar10"), join(workspace, "model"))

    // Nothing was installed here, so the evaluation fetches the images itself.
    const graded = yield* (yield* Evaluator).evaluate({
      workspace,
      task,
      sources: { python, cifarMirror: mirror.url },
      withoutControl: scaled(true, false),
    })
    expect(graded.result).toMatchObject({
      allOperationsExecutable: false,
      fourThreads: { executable: true },
      trainingCheck: { learns: false, accuracy: 0 },
      officialData: false,
    })
    expect(graded.result.fourThreads.accuracy).toBeLessThan(35)
    expect(Summary.of(graded).notes).toContainEqual(expect.stringContaining("not the official CIFAR-10"))
  }),
)
