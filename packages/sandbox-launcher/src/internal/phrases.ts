import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("launcher", {
  notLinux: "this is {platform}",
  useLinux: "Use Linux.",
  unusablePath: "{path} is not usable ({reason})",
  setFolder: "Set {variable} to a writable folder.",
  ended: "it has ended",
  openAnother: "Open a new session.",
  commandFailed: "a command did not start ({reason})",
  runFewer: "Run fewer at a time.",
  cannotListen: "nothing could listen on its loopback ({reason})",
  launcherFailed: "its launcher did not start ({reason})",
  runDoctor: "Run `eval-guard doctor`.",
  nativeFails: "the native files in {folder} do not run here ({reason})",
  deleteNative: "Delete that folder, and check that its file system allows programs to run.",
  building: "Building the sandbox launcher for this machine",
  buildFailed: "its launcher could not be built ({output})",
  installCompiler: "Install a C compiler, for example with: sudo apt-get install build-essential",
})
