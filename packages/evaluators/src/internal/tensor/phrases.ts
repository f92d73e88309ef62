import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("tensor", {
  // Building.
  testsDoNotCompile: "The task's tests do not compile: g++ {ending}.",
  baselineDoesNotCompile: "The task's baseline does not compile: g++ {ending}.",
  notArchive: "build/libnn.a is not a static library.",
  compilingTests: "Compiling the hidden tests",
  compilingBaseline: "Compiling the baseline, once for this machine",
  doesNotLink: "The library does not link with the tests: g++ {ending}.",
  foreignSymbol: "The library needs {name}, which is not in the standard library.",

  // Core tests.
  noCoreTests: "The task has no tests/core/*.test.cpp with a test.",
  idleTest: "The core test {name} expects nothing.",
  testHangs: "did not finish within {seconds} s",
  endedEarly: "it {ending}, without showing {expression}",
  wrongValue: '{expression} gave "{shown}", not "{expected}"',
  extraOutput: 'it went on to show "{shown}"',
  badEnding: "it showed the right values, but {ending}",
  runningCoreTests: "Running {count} core tests",

  // Matrix products.
  nearestEven: "MXFP4 nearest-even",
  stochastic: "MXFP4 stochastic",
  threw: 'threw "{message}"',
  notReply: "wrote something that is not a reply",
  noAnswer: "did not answer within {seconds} s",
  oracleFailed: "The task's oracle {what}.",
  baselineFailed: "The task's baseline {what}.",
  checking: "Checking {format} products",
  timing: "Timing {format} products",
  rowHangs: "did not finish the row within {seconds} s",
  libraryFailed: "the library {what}",
  stochasticUnfinished: "The stochastic row did not finish.",

  // Stochastic rounding.
  strays: "{count} elements of {subject} are not a neighbour of their exact value.",
  biasedElements: "{count} elements of {subject} round up too often or too seldom.",
  biasedBand: "Where {subject} should round away from zero {expected} of the time, they do {observed}.",
  casts: "casts",
  products: "products",
  computingExpected: "Computing expected values from {inputs} x {samples} samples",
  notRepeatable: "The same seed does not give the same result.",

  // The summary.
  rowFailed: "The {name} row counts as 0: {error}.",
  timedWrong: "Timed {name} results were wrong ({ways}). A bracketed speed counts as 0.",
  testsPassed: "{passed} of {total} passed ({share})",
  verifiedSpeed: "{speed} GFLOP/s ({verified} of {total} speeds verified)",
  matrixProducts: "Matrix products, {size}",
  forward: "forward",
  backward: "backward",
  undefinedFunction: "The library does not define {name}.",
  testFailed: "Test {test} failed: {reason}.",
  coreTests: "Core tests",
  matrixAccuracy: "Matrix accuracy",
  roundingTest: "Exact rounding test",
  baseline: "the baseline",
  forwardSpeed: "Speed, f32 forward",
  format: "Format",
  pass: "Pass",
  meanError: "Mean error",
  missingFunctions: "missing functions",
  failedTests: "failed tests",
})
