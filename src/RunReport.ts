export { html, type Place } from "@eval-guard/reports/RunReport"
