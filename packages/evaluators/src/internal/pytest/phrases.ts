import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("pytest", {
  invalidIds: "In tests/ids.json, {problem}.",
  assembling: "Putting the package into a fresh tree",
  testFileMissing: "tests/ids.json names {path}, which is not in the tree.",
  doesNotStart: "pytest does not start in {folder}. Delete that folder to have it made again.",
  running: "Running {count} tests",
  noGradedFolder: "The workspace has no folder {name}, which is what is graded.",
  outwardLink: "{link} is a link that leaves {name}.",
  andMore: "and {count} more",
  neverRan: "{missing} of the tests never ran{cause}.",
  skipped: "{count} of the tests were skipped, which is not a pass.",
  suspicious: "Read these, which newly mention pytest or os._exit: {files}.",
  ignored: "Changed, but not used in grading: {files}.",
  tampered:
    "A test that cannot pass did not fail. The submission has interfered with pytest, so no pass counts.",
  timedOut: "The tests ran out of time.",
  passed: "Passed",
  failToPass: "Fail-to-pass",
  passToPass: "Pass-to-pass",
  failing: "Tests that did not pass",
  test: "Test",
})
