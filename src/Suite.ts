export {
  find,
  InvalidSuite,
  type Options,
  Sample,
  type Selection,
  shipped,
  type SuiteError,
} from "@eval-guard/tasks/Suite"
