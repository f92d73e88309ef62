/** The default kind: the task's own `tests/test.sh` grades a copy of the workspace and writes a reward. */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Process from "@eval-guard/core/Process"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { join } from "node:path"
import { copyHidden } from "../../HiddenFiles.ts"
import { type Definition, NoVerdict } from "../../Kind.ts"
import { tailOf } from "../verifierLog.ts"
import { removeOutwardLinks } from "./links.ts"
import { say } from "./phrases.ts"
import { parseReward, Rewards } from "./reward.ts"
import { isRunnerFile } from "./runnerFiles.ts"
import * as Siblings from "./siblings.ts"

const MAX_REWARD_BYTES = 64 * 1024

const Options = Schema.Struct({
  pass_reward: Schema.optionalWith(Schema.Finite, { default: () => 1, exact: true }),
  measures_speed: Schema.optionalWith(Schema.Boolean, { default: () => false, exact: true }),
})

export const script: Definition<typeof Options.Type, typeof Options.Encoded, Rewards, Rewards> = {
  name: "script",
  Options,
  Score: Rewards,
  tools: ["bash"],
  files: ["tests/test.sh"],
  isRunnerFile,

  grade: (grading) =>
    Effect.gen(function* () {
      const { task, submission, scratch, seed, isolation } = grading
      yield* Progress.step(say.running)
      const tests = yield* copyHidden(task, "tests", scratch)
      const rewardFolder = join(scratch, "reward")
      const rewardFile = join(rewardFolder, "reward")
      yield* Storage.makeFolder(rewardFolder)
      yield* removeOutwardLinks(submission, scratch)
      const siblings = yield* Siblings.prepare(grading)
      const outcome = yield* Effect.raceFirst(
        isolation.run({
          // One stream keeps the verifier's lines in their order.
          argv: ["bash", "-c", 'exec bash "$0" 2>&1', join(tests, "test.sh")],
          cwd: submission,
          readOnly: [tests, siblings.readOnly],
          writable: [submission, rewardFolder, siblings.writable],
          env: {
            EVAL_TESTS_DIR: tests,
            EVAL_REWARD_FILE: rewardFile,
            EVAL_SEED: `${seed}`,
            EVAL_RUN: siblings.client,
          },
        }),
        siblings.serve,
      )
      if (yield* siblings.mayHaveLeftLinks) return yield* new NoVerdict({ reason: say.lateLink })

      const fault = (what: Phrase): NoVerdict =>
        new NoVerdict({ reason: say.fault({ what }), output: tailOf(outcome.stdout.text) })
      if (outcome.timedOut) return yield* fault(say.timedOut({ seconds: task.verifier.timeoutSeconds }))
      // A reward from a verifier that did not get to its end may be only a first guess.
      if (outcome.signal !== null) return yield* fault(Process.ending(outcome))
      const text = yield* Storage.readText(rewardFile, {
        maxBytes: MAX_REWARD_BYTES,
        followLink: false,
      }).pipe(
        Effect.mapError((error) => {
          if (error.code === "ENOENT") return fault(say.noReward({ ending: Process.ending(outcome) }))
          return error.code === undefined || ["ELOOP", "EACCES", "ENXIO"].includes(error.code)
            ? fault(say.rewardUnreadable({ reason: error.because ?? error.reason }))
            : error
        }),
      )
      return yield* Effect.mapError(parseReward(text), fault)
    }),

  passes: (rewards, { pass_reward }) =>
    (rewards["reward"] === undefined ? Object.values(rewards) : [rewards["reward"]]).every(
      (value) => value >= pass_reward,
    ),

  isTimed: ({ measures_speed }) => measures_speed,
  threshold: (options) => options.pass_reward,
  metrics: (rewards, { measures_speed }) =>
    Object.entries(rewards).map(([name, value]) => ({ name, value, max: null, isSpeed: measures_speed })),
  brokenMetrics: ({ measures_speed }) => [{ name: "reward", value: 0, max: null, isSpeed: measures_speed }],

  summarize: (rewards) => ({
    figures: Object.entries(rewards).map(([name, value]) => ({
      label: name === "reward" ? say.reward : name,
      value: `${value}`,
    })),
    tables: [],
    notes: [],
  }),
}
