export { layer } from "@eval-guard/evaluators/Kinds"
