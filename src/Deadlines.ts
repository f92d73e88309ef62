export {
  Deadlines,
  type Deadline,
  layer,
  orDefault,
  type Origin,
  type Service,
  Status,
} from "@eval-guard/core/Deadlines"
