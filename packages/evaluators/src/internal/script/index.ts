/** The default kind: the task's own `tests/test.sh` grades a copy of the workspace and writes a reward. */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Process from "@eval-guard/core/Process"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { join } from "node:path"
import { copyHidden } from "../../HiddenFiles.ts"
import { CannotGrade, type Definition } from "../../Kind.ts"
import { removeOutwardLinks } from "./links.ts"
import { say } from "./phrases.ts"
import { parseReward, Rewards } from "./reward.ts"

const MAX_REWARD_BYTES = 64 * 1024
const MAX_OUTPUT_BYTES = 8 * 1024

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

  grade: ({ task, submission, scratch, seed, isolation }) =>
    Effect.gen(function* () {
      yield* Progress.step(say.running)
      const tests = yield* copyHidden(task, "tests", scratch)
      const rewardFolder = join(scratch, "reward")
      const rewardFile = join(rewardFolder, "reward")
      yield* Storage.makeFolder(rewardFolder)
      yield* removeOutwardLinks(submission, scratch)
      const outcome = yield* isolation.run(
        {
          argv: ["bash", join(tests, "test.sh")],
          cwd: submission,
          readOnly: [tests],
          writable: [submission, rewardFolder],
          env: { EVAL_TESTS_DIR: tests, EVAL_REWARD_FILE: rewardFile, EVAL_SEED: `${seed}` },
        },
        { maxOutputBytes: MAX_OUTPUT_BYTES },
      )

      const output = outcome.stdout.text + outcome.stderr.text
      const fault = (what: Phrase): CannotGrade => new CannotGrade({ reason: say.fault({ what }), output })
      if (outcome.timedOut) return yield* fault(say.timedOut({ seconds: task.verifier.timeoutSeconds }))
      const text = yield* Storage.readText(rewardFile, {
        maxBytes: MAX_REWARD_BYTES,
        followLink: false,
      }).pipe(
        Effect.mapError((error) =>
          error.code === "ENOENT"
            ? fault(say.noReward({ ending: Process.ending(outcome) }))
            : fault(say.rewardUnreadable({ reason: error.because ?? error.reason })),
        ),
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

  summarize: (rewards) => ({
    figures: Object.entries(rewards).map(([name, value]) => ({
      label: name === "reward" ? say.reward : name,
      value: `${value}`,
    })),
    tables: [],
    notes: [],
  }),
}
