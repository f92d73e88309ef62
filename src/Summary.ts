export {
  caveats,
  output,
  headline,
  inPhrases,
  line,
  marks,
  type Marks,
  type Mark,
  of,
  work,
} from "@eval-guard/evaluators/Summary"
export type { Figure, Summary, Table } from "@eval-guard/evaluators/Layout"
