/** An untouched tensor workspace is broken before any program runs, so as a control it cannot clear the machine. */
import { Sandbox } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import { rmSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { writeTree } from "../../../../test/support/files.ts"
import * as Evaluator from "../../src/Evaluator.ts"
import { evaluate, newFolder, smallTask, testGrading } from "./support.ts"

const [solved, unsolved] = [smallTask(), smallTask()]
rmSync(join(unsolved, "solution/solve.sh"))

/** Grades on a machine that kills the commands which match. */
const gradeKilling = (victims: RegExp, task: string, moreCMake = "") =>
  Effect.flatMap(Sandbox, (sandbox) => {
    const files = { "CMakeLists.txt": `${moreCMake}\nproject(nn NONE)`, "src/nn.cpp": "" }
    const isolated = (confinement, command) =>
      sandbox.isolated(
        confinement,
        victims.test(command.argv.join(" ")) ? { ...command, argv: ["sh", "-c", "kill -9 $$"] } : command,
      )
    return evaluate({ task, workspace: writeTree(newFolder(), files) }).pipe(
      Effect.provide(Evaluator.layer),
      Effect.provideService(Sandbox, { ...sandbox, isolated }),
    )
  })

testGrading("a machine that kills the build and then solve.sh gives no score", function* () {
  expect(yield* gradeKilling(/-Bbuild|solve\.sh/, solved)).toMatchObject({
    status: "error",
    control: { subject: "untouched", failure: { text: "solve.sh was ended by SIGKILL." } },
  })
})

testGrading("without a reference, a machine that kills a mere shell gives no score", function* () {
  expect(yield* gradeKilling(/-Bbuild|^sh /, unsolved)).toMatchObject({
    status: "error",
    control: { subject: "untouched", failure: { text: "sh was ended by SIGKILL." } },
  })
})

testGrading("without a reference, a build that kills itself on a sound machine is broken", function* () {
  expect(yield* gradeKilling(/^$/, unsolved, 'execute_process(COMMAND sh -c "kill -9 $PPID")')).toMatchObject(
    {
      status: "broken",
      result: { reason: expect.stringContaining("SIGKILL") },
      control: { subject: "untouched", failure: null },
    },
  )
})
