import { defineConfig } from "vitest/config"
import { LongestFirst } from "./test/support/sequencer.ts"
import { scaled } from "./test/support/stress.ts"

export default defineConfig({
  resolve: { alias: [{ find: /^eval-guard\/(\w+)$/, replacement: `${import.meta.dirname}/src/$1.ts` }] },
  test: {
    include: ["{packages,examples}/*/test/**/*.test.ts", "test/**/*.test.ts"],
    // Tests start real compilers and sandboxes. The limits catch hangs; they do not measure speed.
    testTimeout: scaled(300_000, 1_200_000),
    hookTimeout: 300_000,
    // Tests also wait, for deadlines and for programs that hang.
    maxWorkers: 3,
    // The pool can hand a file to an idle worker that it is already ending, so it must keep them all.
    minWorkers: 3,
    // Loading Effect and our packages takes seconds, so each worker does it once for all its files.
    isolate: false,
    sequence: { sequencer: LongestFirst },
    globalSetup: "test/support/globalSetup.ts",
  },
})
