export { type Grant, layer, orDefault, Policy, type Service, WorkspaceRefused } from "@eval-guard/core/Policy"
