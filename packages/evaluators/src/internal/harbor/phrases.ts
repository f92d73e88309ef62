import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("harbor", {
  runningLive: "Running tests/test.sh in the agent's own container",
  noReward: "{ending} and wrote no reward into /logs/verifier",
  unhealthy: "The health check `{command}` does not succeed.",
  setupFailed: "The setup.sh of the step {step} {ending}.",
  needsUsers:
    "The task runs as the user {user}, and here an image has only root. Install the package uidmap, and give your account 65,536 ids in /etc/subuid and /etc/subgid.",
  noAttempt:
    "The folder holds no attempt at this task. A task with Harbor's image is worked on through `eval-guard run`.",
  badLayer: "The attempt's layer is refused, since {problem}.",
  onlyLive:
    "This attempt could be graded only in its live container, which is gone, and the task has changed since.",
  gradedLive:
    "This score comes from the live container in which the agent worked, and cannot be had again from the stored layer.",
  otherImage: "The image has been built again since the agent worked in it.",
  missed:
    "The verifier asked for downloads that are not recorded: {urls}. `eval-guard validate` records them.",
  steering: "The agent changed programs, start-up files or links that could steer the verifier: {paths}.",
})
