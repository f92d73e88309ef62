import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("landlock", {
  cannotProtect: "it cannot protect {path}, which lies in a writable folder",
  moveOut: "Move that out of the workspace, or use the bwrap backend.",
  silent: "it stopped or hung without a message",
  runDoctor: "Run `eval-guard doctor` to check this machine.",
  missing: "this kernel has no Landlock, or a container's filter hides it",
  upgradeKernel: "Use Linux 5.13 or later with landlock in /sys/kernel/security/lsm, and Docker 23 or later.",
  listenerTaken: "another program holds the one seccomp listener, as WSL2's mirrored networking does",
  useBwrap: "Use the bwrap backend.",
})
