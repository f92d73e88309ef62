export { csv, LEGEND, tables, type Table } from "@eval-guard/reports/BatchTable"
