export { advance, type Event, log, Progress, type Reporter, step } from "@eval-guard/base/Progress"
