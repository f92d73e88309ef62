import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("contest", {
  otherSubmission: "{other} differs from {submission}, which is the one that was graded.",
  submissions: "submissions",
  noSubmission: "The workspace has no {name}, wherever {archive} was unpacked.",
  schedule: "Schedule",
  default: "default",
  full: "full",
  theBaseline: "The baseline",
  noSources: "{what} has no .cpp file.",
  doesNotCompile: "{what} does not compile: g++ {ending}.",
})
