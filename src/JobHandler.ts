export { layer, orDefault } from "@eval-guard/runs/JobHandler"
