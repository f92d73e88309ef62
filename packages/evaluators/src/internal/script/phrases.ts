import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("script", {
  running: "Running tests/test.sh",
  fault: "tests/test.sh {what}.",
  timedOut: "did not end within {seconds} s",
  noReward: "{ending} and wrote no reward to $EVAL_REWARD_FILE",
  rewardUnreadable: "left a reward file that cannot be read: {reason}",
  reward: "reward",
  lateLink: "A command of $EVAL_RUN was cut off, and had left a link that leads out of the workspace.",
  callKilled: "A command of $EVAL_RUN was killed: {program}.",
  emptyReward: "wrote an empty reward",
  invalidReward: "wrote the reward {text}, which is neither a finite number nor a JSON map of them",
})
