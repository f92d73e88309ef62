export { comparisonsCsv, overallCsv, sentence, table } from "@eval-guard/reports/Ranking"
