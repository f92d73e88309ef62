import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("runs", {
  unknownJob: 'There is no job "{id}". `eval-guard jobs list` shows them.',
  unknownRun: 'There is no run "{id}". `eval-guard runs list` shows them.',
  runBusy: "Another process is at work on the run {id}. Wait for it to end.",
  notRun: "it is no run",
  bug: "This is a bug: {defect}",
  storingSnapshot: "Storing a snapshot of the workspace",
  diskFilledByOthers: "Something other than the agent filled the disk while it worked.",
  guardNotInForce: "The guard was switched on, but was not in force, so the work has no score. {problem}",
  providerFailed: "The agent is not at fault: {fault}",
  agentDidNotStart: "{name} {ending} before it had called the model. It printed: {output}",
  machineFailed: "The machine failed during the work, so the work has no score. {problem}",
  neverJoined: "The harness opened no guarded session, and exited with status {exitStatus}.",
  diskIsShort: "The disk is short of space, so the workspace is limited to {megabytes} MiB",
})
