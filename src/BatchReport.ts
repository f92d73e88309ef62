export { html, linkTo } from "@eval-guard/reports/BatchReport"
