export { markJob, markRun, markRuns } from "@eval-guard/runs/Staleness"
