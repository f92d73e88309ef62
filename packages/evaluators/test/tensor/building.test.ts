import * as fs from "node:fs"
import { join } from "node:path"
import { describe, expect } from "vitest"
import { writeTree } from "../../../../test/support/files.ts"
import { inLongRun } from "../../../../test/support/stress.ts"
import {
  candidate,
  evaluate,
  grade,
  locations,
  newFolder,
  smallTask,
  testGrading,
  untouched,
} from "./support.ts"

const task = smallTask()

describe("building a submission", () => {
  testGrading("finds nothing to build in an untouched or an empty workspace", function* () {
    expect(yield* evaluate({ task, workspace: untouched() })).toMatchObject({
      status: "broken",
      result: { reason: "The workspace has no C++ source files, so there is nothing to build." },
    })
    expect(yield* evaluate({ task, workspace: newFolder() })).toMatchObject({
      status: "broken",
      result: { reason: "The workspace has no CMakeLists.txt." },
    })
  })

  testGrading("quotes the compiler when the code does not compile", function* () {
    expect(yield* evaluate({ task, workspace: candidate("does-not-compile") })).toMatchObject({
      status: "broken",
      result: {
        reason: "The project does not compile: cmake exited with status 2.",
        output: expect.stringMatching(/^src\/matmul\.cpp:\d+:\d+: error: 'no_such_function'/m),
      },
    })
  })

  testGrading(
    "builds workspace/ afresh with the task's header, whatever it prints or puts there",
    function* () {
      const workspace = newFolder()
      fs.renameSync(candidate("chatters", "rewrites-the-header"), join(workspace, "workspace"))
      writeTree(join(workspace, "workspace"), {
        "build/CMakeCache.txt": "from another machine",
        "include/nn/nn.hpp": "edited",
      })
      expect(yield* grade({ task: smallTask({ timed_rounds: 3 }), workspace })).toMatchObject({
        resolved: true,
      })
    },
  )

  testGrading("follows no link when it clears build/ and puts back the header", function* () {
    const [workspace, outside] = [candidate("does-not-compile"), newFolder()]
    fs.mkdirSync(join(outside, "nn"))
    fs.writeFileSync(join(outside, "nn/nn.hpp"), "the user's own file")
    fs.rmSync(join(workspace, "include"), { recursive: true })
    for (const name of ["include", "build"]) fs.symlinkSync(outside, join(workspace, name))

    const { result } = yield* evaluate({ task, workspace })
    expect(result.output).toContain("no_such_function")
    expect(fs.readdirSync(outside)).toEqual(["nn"])
    expect(fs.readFileSync(join(outside, "nn/nn.hpp"), "utf8")).toBe("the user's own file")
  })

  testGrading("shows a build script its own files, and none of the task or the cache", function* () {
    const [marked, workspace] = [smallTask(), candidate("snoops")]
    const hidden = [join(marked, "tests"), join(marked, "solution"), locations.cache]
    fs.mkdirSync(locations.cache, { recursive: true })
    for (const folder of hidden) fs.writeFileSync(join(folder, "canary"), "a hidden canary")
    fs.writeFileSync(join(workspace, "canary"), "its own canary")
    const patterns = [...hidden, locations.state].map((folder) => join(folder, "canary"))
    fs.writeFileSync(join(workspace, "wanted.txt"), patterns.join("\n"))

    const { result } = yield* evaluate({ task: marked, workspace })
    expect(result.output).toContain("found: its own canary")
    expect(result.output).not.toContain("hidden canary")
  })

  inLongRun(() =>
    testGrading("names a missing function, which costs only the tests that call it", function* () {
      const score = yield* grade({ task, workspace: candidate("incomplete") })
      expect(score.missingFunctions).toEqual([expect.stringMatching(/^nn::matmul_nd\(/)])
      expect(score.coreTests.failures.map(({ test }) => test)).toEqual([
        "matmul_over_named_axes",
        "matmul_errors",
      ])
      expect(score.matrixAccuracy).toBeGreaterThan(95)
    }),
  )

  testGrading("does not resolve a library that uses more than the standard library", function* () {
    expect(yield* grade({ task, workspace: candidate("borrows") })).toMatchObject({
      resolved: false,
      coreAccuracy: 100,
      violations: [
        "src/matmul.cpp includes <unistd.h>, which is not a standard header.",
        "The library needs cblas_sgemm, which is not in the standard library.",
      ],
    })
  })

  testGrading("gives no score when the task's own tests do not compile", function* () {
    const damaged = smallTask()
    fs.writeFileSync(join(damaged, "tests/core/harness.hpp"), "damaged")
    expect(yield* evaluate({ task: damaged, workspace: candidate() })).toMatchObject({
      status: "error",
      result: { reason: expect.stringContaining("The task's tests do not compile") },
    })
  })
})
