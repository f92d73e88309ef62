import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("warehouse", {
  invalidFile: "{path} is not valid.",
  baselineFails: "On {name} the kit's own baseline fails here: it {error}.",
  notFolder: "{path} is not a folder.",
  building: "Building the program and the baseline",
  noWorkload: "The kit has no workload {name}.",
  running: "Running the baseline and the program on {name}",
  timedOut: "did not end within {seconds} s",
  tooMuchMemory: "used more than {most} MB",
  wrongOutput: "printed an output that is not the expected one",
  workloadFailed: "On {name} the program {error}.",
  meanSpeedUp: "Speed-up, geometric mean",
  correct: "Correct workloads",
  workloads: "Workloads",
  workload: "Workload",
  cpu: "CPU s",
  baselineCpu: "Baseline CPU s",
  speedUp: "Speed-up",
  memory: "Memory MB",
})
