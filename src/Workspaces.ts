export { installation, type Installation, installedAt, WorkspaceBusy } from "@eval-guard/core/Workspaces"
