export {
  Installed,
  Installer,
  type InstallError,
  layer,
  orDefault,
  type Request,
  type Service,
  WorkspaceNotEmpty,
} from "@eval-guard/tasks/Installer"
