import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("core", {
  // Settings and sources.
  invalidSetting: "Invalid setting: {reason}.",
  profileName: 'a profile\'s name has only letters, digits, ".", "_" and "-", not "{profile}"',
  minutes: "minutes above 0 and at most {most}",
  plainPath: "a path that starts with / or ~/ and has no wildcard",
  toolName: "a tool name",
  proxyForm:
    "expected host:port or scheme://[user:password@]host:port, with / ? # in a password percent-encoded",
  maskedPassword: "*** only hides the user and password: type them again",

  // Workspaces.
  workspaceRefused: "{workspace} cannot be a workspace: {reason}. Choose another folder.",
  holdsState: "it contains eval-guard's state folder, {path}",
  holdsCache: "it contains eval-guard's cache folder, {path}",
  holdsPackage: "it contains eval-guard's own package, {path}",
  holdsPlugin: "it contains the plugin {path}, which an agent could then change",
  amongOwnFiles: "it lies among eval-guard's own files",
  systemFolder: "it is one of the system's folders",
  inTaskDirs: "it lies in a folder of the setting taskDirs",
  isForbidden: "the setting forbiddenPaths names it",
  notFolder: "it is not a folder",
  workspaceBusy: "An install or an evaluation is already at work on {workspace}. Wait for it to end.",

  // Sessions, jobs and runs.
  sessionBusy: "The session {sessionId} is already open. Close it there first, or use another id.",
  sandboxLost: "The sandbox was ended from outside, and the agent's processes with it.",
  relayLost: "The program that relays the agent's input and output was killed, or did not start.",

  // How a program ended, as words that follow its name.
  ranOutOfTime: "ran out of time",
  exited: "exited with status {status}",
  signalled: "was ended by {signal}",

  // The sandbox.
  sandboxUnavailable: "The {backend} sandbox is unavailable: {reason}. {cure}",
  noGateway: "it has no loopback of its own, and so cannot keep a gateway private",
  noImages: "it makes no mounts, and so cannot run a task's image",
  useBubblewrap: "Use the backend bwrap. `eval-guard doctor` says what that needs here.",
  selfTestFailed: "it failed its self-test, as {fault}",
  selfTestCure: "Check that bash is installed, and that the backend's programs are the distribution's own.",
  selfTestCannotRun: "its self-test could not run ({reason})",
  noListener: "no test listener could be opened ({reason})",
  bashFailed: "bash {ending}: {output}",
  couldRead: "a file outside the workspace could be read",
  couldWrite: "a file outside the workspace could be written",
  couldConnect: "a listener on the host could be reached",
  couldSignal: "a process of the host could be signalled",
  notRecorded: "a refused read was not recorded",
  twoSentences: "{first} {second}",
})
