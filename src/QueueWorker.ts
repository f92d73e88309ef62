export { serve } from "@eval-guard/queue-bullmq/QueueWorker"
