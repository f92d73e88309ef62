export { html } from "@eval-guard/reports/RunReport"
