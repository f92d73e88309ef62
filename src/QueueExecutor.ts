export { layer, QueueFailed } from "@eval-guard/queue-bullmq/QueueExecutor"
