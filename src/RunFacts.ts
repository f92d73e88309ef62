export { all, cost, type Fact } from "@eval-guard/runs/RunFacts"
