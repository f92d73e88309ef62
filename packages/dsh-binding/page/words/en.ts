/** The names of mirrors, where a language has its own for them. */
const mirrors: Readonly<Record<string, string>> = {}

/** Templates for the host's phrases, by catalog. English needs them only where the host names a flag or a setting. */
const phrases: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  core: {
    inTaskDirs: "it lies in a folder of tasks",
    isForbidden: "it is among the Forbidden paths",
  },
  runs: {
    unknownJob: 'There is no job "{id}".',
    unknownRun: 'There is no run "{id}".',
  },
  tasks: {
    missingTaskDir: "The folder of tasks {folder} does not exist.",
    tryAnotherRemote: "Choose another Git remote, or give a URL or the path of a clone.",
    mayNeedGitProxy: "If you need a proxy, fill in Git proxy.",
    checkGitProxy: "Correct Git proxy, or leave it empty.",
    namePython: "Name a suitable one under Python.",
    mayNeedPipProxy: "If you need a proxy, fill in pip proxy.",
    tryAnotherIndex: "Choose another pip index, or give a URL. {road}",
    checkPipProxy: "Correct pip proxy, or leave it empty.",
    checkSpaceOrPython: "Check the free space for the cache, or name another interpreter under Python.",
    checkKit: "Choose another Git remote, or correct [kit] in task.toml.",
    mayNeedCifarProxy: "If you need a proxy, fill in CIFAR download proxy.",
    tryAnotherMirror: "Try again, choose another CIFAR download mirror, or give a URL. {road}",
    checkCifarProxy: "Correct CIFAR download proxy, or leave it empty.",
  },
  grading: { taskNotKnown: "No task was installed in {workspace} from here. Choose one under Grade as." },
}

const rounded = (minutes: number): number => Number(minutes.toFixed(2))

const source = (label: string, hint: string, placeholder: string) => ({ label, hint, placeholder })

export const en = {
  language: "en",
  comma: ", ",
  mirrors,
  phrases,
  title: "Eval Guard",
  unreachable: (cause: string) => `The plugin does not answer, so do not count on the guard: ${cause}`,
  cancel: "Cancel",
  copy: "Copy",
  copied: "Copied",
  other: "Other…",
  otherOf: (label: string) => `${label}, other`,
  required: "Type one here, or choose one from the menu.",

  master: "Guard all conversations",
  masterHint: "Agents can use only their workspace, with no network, subagents or other sessions.",
  testing: "Testing the sandbox…",
  healthy: (backend: string) => `The guard is on. The ${backend} sandbox has passed its test in this DSH`,
  unhealthy: "The guard is on but not in force. All tools are refused, and the work gets no score",
  guardOff: "The guard is off. Conversations are neither confined nor timed",
  offAndUnhealthy: "The guard is off, and would not be in force if it were on",
  healthUnknown: "DSH does not answer, so the state of the guard is unknown",
  notInForce: (problem: string) =>
    `Eval Guard is on but not in force, so all tools are refused here. ${problem}`,
  busyWhenOn: "Conversations are running. Switching on ends their commands and background jobs.",
  busyWhenOff: "Conversations are running. Switching off clears their deadlines and lets them out.",
  backgroundJobs: (count: number) => `${count} background job${count === 1 ? "" : "s"}`,
  switchOnAnyway: "Switch on anyway",
  switchOffAnyway: "Switch off anyway",

  timeLimit: "Time limit",
  timeLimitHint: "Each message of yours restarts that conversation's clock. Changes apply from the next one.",
  minutes: "Minutes",
  minutesUnit: "min",
  badMinutes: "Type a number above 0.",
  conversations: "Guarded conversations",
  conversation: "Conversation",
  timeLeft: "Time left",
  noLimit: "No limit",
  cutOff: "Stopped at the limit",
  finishedInTime: "Finished in time",
  timeIsUp: (minutes: number) =>
    `The time limit of ${rounded(minutes)} min stopped this work. Send a message to go on with a new clock, or grade the work as it is in Settings > Eval Guard.`,

  task: "Task",
  chooseTask: "Choose a task…",
  defaultLimit: (minutes: number, isOn: boolean) =>
    `Default limit: ${rounded(minutes)} minutes, ${isOn ? "on" : "off"}.`,
  workspace: "Workspace",
  workspaceHint: "Installing needs an empty or new folder.",
  sources: {
    remote: source("Git remote", "", "A URL, or the path of a clone"),
    gitProxy: source("Git proxy", "For git alone. Empty is a direct connection.", "127.0.0.1:7897"),
    pipIndex: source("pip index", "", "https://example.org/simple"),
    pipProxy: source("pip proxy", "For pip alone. Empty is a direct connection.", "127.0.0.1:7897"),
    cifarMirror: source(
      "CIFAR download mirror",
      "Used until the cache has the images.",
      "The URL or path of a tar.gz",
    ),
    cifarProxy: source(
      "CIFAR download proxy",
      "For that download alone. Empty is a direct connection.",
      "127.0.0.1:7897",
    ),
    python: source("Python", "A name or a path. Empty is the first that suits.", "python3"),
  },
  install: "Install",

  evaluation: "Evaluate",
  folderToEvaluate: "Folder",
  gradeAs: "Grade as",
  installedHere: (task: string) => `${task} is installed here.`,
  nothingInstalled: "No task was installed here.",
  sourcesForGrading: "Sources for what the cache lacks",
  evaluateCurrent: "Evaluate current workspace",
  evaluateChosen: "Evaluate this folder",
  otherTask: (installed: string, chosen: string) =>
    `This folder holds ${installed}. Graded as ${chosen}, it gets a score that is not stored as a run.`,
  stillWorking: "A conversation is still at work in this folder. The score would be that of unfinished work.",
  evaluateAnyway: "Evaluate anyway",

  job: "Latest job",
  jobKind: { install: "Install", evaluate: "Evaluation" },
  jobState: {
    queued: "Starting",
    running: "Running",
    succeeded: "Done",
    failed: "Failed",
    cancelled: "Cancelled",
    interrupted: "Interrupted",
  },
  log: "Log",
  prompt: "Prompt",
  fill: "Fill into new session",
  guardIsOff: "The guard is off, so the agent could read outside its workspace and use the network.",
  switchOnAndFill: "Switch on and fill",
  fillAnyway: "Fill anyway",

  result: "Result",
  resultStatus: {
    graded: "Graded, guarded",
    doubtful: "Graded; see the marks",
    broken: "The submission is missing or does not build",
    error: "Error, so there is no score",
  },
  marks: "How the work was done",
  triedSecrets: "The agent tried to reach hidden or forbidden files, and was refused.",
  refusalsOfRun: "The most serious refusals",
  run: (id: string) => `Run ${id}`,
  noRun: "Not stored as a run",
  report: "Open report",
  earlierResult: (task: string, date: string) => `Earlier result · ${task} · ${date}`,

  rules: "Rules",
  blacklist: "Tool blacklist",
  blacklistHint: "These are hidden and refused. * stands for any text.",
  reset: "Reset",
  forbiddenPaths: "Forbidden paths",
  forbiddenPathsHint:
    "One on each line. Hidden even inside a workspace, from each conversation's next message, which then restarts its shells and empties its /tmp.",
  othersSaved: "These were left out, and the others saved:",

  refusals: "Refusals",
  noRefusals: "Nothing has been refused in the latest conversations.",
  refusalTotal: (total: number, shown: number) =>
    `${total} in the latest conversations, the most serious first.${shown < total ? ` ${shown} are listed.` : ""}`,
  time: "Time",
  attempt: "Attempt",
  target: "Target",
  access: { read: "Read", write: "Write", execute: "Run", connect: "Connect", call: "Tool" },
}

export type Words = typeof en
