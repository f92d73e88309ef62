import { BaseSequencer, type TestSpecification } from "vitest/node"

/** Parts of the paths of the files that take longest. If one of them started last, the other workers would idle. */
const LONGEST = [
  "test/package.",
  // On a new machine it installs PyTorch.
  "/neural/operators",
  "/tensor/unruly",
  "/dsh-binding/",
  "/neural/",
  "/tensor/",
  "/contest/",
  "/pytest/",
  "/queue-bullmq/",
  "/sandbox/conformance",
  "/cli/",
  "/faults/",
  "/batches/",
  "/hosts/",
  "/evaluators/",
  "test/released",
  "test/plugins",
]

const rankOf = ({ moduleId }: TestSpecification) =>
  [...LONGEST, ""].findIndex((part) => moduleId.includes(part))

/** On a new machine Vitest knows no durations, and goes by the files' sizes. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: Array<TestSpecification>) {
    // oxlint-disable-next-line unicorn/no-array-sort -- This is the sequencer's method, and no array's.
    return (await super.sort(files)).toSorted((a, b) => rankOf(a) - rankOf(b))
  }
}
