export { type Grant, layer, Policy, type Service, WorkspaceRefused } from "@eval-guard/core/Policy"
