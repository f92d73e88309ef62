export { layer } from "@eval-guard/runs/JobHandler"
