export { Access, Api, Budgets, fields, Host, Price } from "@eval-guard/gateway/Access"
