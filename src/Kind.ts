export {
  Broken,
  CannotGrade,
  type Definition,
  type GradeError,
  type Grading,
  type IsolatedCommand,
  type Isolation,
  type Kind,
  make,
  NoVerdict,
  percentage,
  speed,
} from "@eval-guard/evaluators/Kind"
export { copyHidden } from "@eval-guard/evaluators/HiddenFiles"
