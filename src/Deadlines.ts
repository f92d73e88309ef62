export {
  Deadlines,
  type Deadline,
  layer,
  type Origin,
  type Service,
  Status,
} from "@eval-guard/core/Deadlines"
