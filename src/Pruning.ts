export { KINDS, type Kind, type Options, prune, type Tally } from "@eval-guard/runtime/Pruning"
