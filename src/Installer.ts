export {
  Installed,
  Installer,
  type InstallError,
  layer,
  type Request,
  type Service,
  WorkspaceNotEmpty,
} from "@eval-guard/tasks/Installer"
