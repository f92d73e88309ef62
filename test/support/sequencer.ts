import { BaseSequencer, type TestSpecification } from "vitest/node"

/** Parts of the paths of the files that take longest. If one of them started last, the other workers would idle. */
const LONGEST = [
  "test/package.",
  "/neural/operators",
  "/dsh-binding/",
  "/neural/",
  "/tensor/",
  "/contest/",
  "/pytest/",
  "/queue-bullmq/",
  "/cli/",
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
