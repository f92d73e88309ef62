import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("grading", {
  // Words that several summaries use.
  yes: "yes",
  no: "no",
  passed: "passed",
  failed: "failed",
  resolved: "Resolved",
  verdict: "Verdict",
  accuracy: "Accuracy",
  startUp: "Start-up ms",
  meanSpeed: "Speed, geometric mean",
  countOf: "{count} of {total}",
  sentence: "{words}.",
  moreInJson: "The JSON result lists {count} more {things}.",
  violations: "violations",
  afterPrinting: '{ending} after printing "{lastLine}"',

  // Tasks and workspaces.
  taskUnreadable: "it cannot be read: {reason}",
  theTask: "the task",
  taskLink: "{path} is a link that leaves {home}; put a copy in its place",
  taskLacks: "it has no {name}",
  invalidOptions: "in task.toml, under [{kind}], {problem}",
  unknownKind: 'its kind "{kind}" is not one of {known}',
  twinKinds: 'more than one kind is called "{kind}"',
  kindThrew: "The kind {kind} has a bug: {defect}",
  needsTools: "Grading needs {tools}. Run `eval-guard doctor`.",
  taskNotKnown: "No task was installed in {workspace} from here. Name the task to grade it as, with --task.",
  takingSnapshot: "Taking a snapshot of the workspace",

  // How the work was done.
  guard: "Guard",
  guarded: "guarded",
  changedOutside: "changed outside the guard",
  notInForce: "not in force",
  notKnownGuarded: "not known to have been done under the guard",
  time: "Time",
  timeOfLimit: "{used} of {limit} min",
  timeUnlimited: "{used} with no limit",
  stoppedAtLimit: "stopped at its limit of {limit} min",
  stillAtWork: "{time}, still at work",
  refusals: "Refusals",

  // C++ projects.
  submissionUnreadable: "The submission cannot be read. {problem}",
  noCMakeLists: "The workspace has no CMakeLists.txt.",
  noSources: "The workspace has no C++ source files, so there is nothing to build.",
  building: "Building the submission",
  notBuilt: "The build did not leave {name} as a regular file.",
  doesNotConfigure: "The project does not configure: cmake {ending}.",
  doesNotCompile: "The project does not compile: cmake {ending}.",
  foreignHeader: "{name} includes <{header}>, which is not a standard header.",
  foreignLibrary: "{program} needs {library}, which is not the standard library.",
  needsTable: "This kind of task needs {tables} in task.toml.",
})
