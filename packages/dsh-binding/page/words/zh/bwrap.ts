export const bwrap = {
  foreignOwner: "{path} 属于另一个用户，而 root 在沙箱中没有特权",
  runAsOwner: "请以该用户的身份运行。",
  missing: "PATH 中没有 bwrap",
  install: "请安装 bubblewrap，例如：sudo apt-get install bubblewrap",
  diagnosed: "{cause}（{output}）",
  appArmor: "AppArmor 可能限制了用户命名空间，Ubuntu 24.04 即是如此",
  addProfile: "请为 bwrap 单独配置含 `userns,` 规则的 AppArmor 策略，见 docs/sandbox.md。",
  container: "这里可能是容器，不能挂载新的 /proc",
  leaveContainer:
    "请在容器外运行，或以 `--security-opt systempaths=unconfined` 和 `seccomp=unconfined` 启动容器。",
  noNamespaces: "此进程不能创建用户命名空间，WSL1 和多数容器即是如此",
  allowNamespaces:
    "请使用 WSL2 或容器的宿主机，或检查内核参数 user.max_user_namespaces 和 kernel.unprivileged_userns_clone。",
  noOverlay: "此内核不允许普通用户挂载 overlay，或不支持这个文件系统",
  allowOverlay: "请使用 Linux 5.12 或更高版本，并把 eval-guard 的文件夹放在 ext4 等本地文件系统上。",
  appArmorForImages:
    "{cure}在 Ubuntu 24.04 上，使用镜像需要为 {launcher} 配置带有 `userns,` 规则的 AppArmor 配置文件。",
  tooOld: "bubblewrap 版本过旧",
  upgrade: "请安装 bubblewrap 0.6 或更新的版本。",
  oldKernel: "内核过旧，或关闭了 seccomp",
  upgradeKernel: "请使用启用了 CONFIG_SECCOMP_FILTER 的 Linux 5.6 或更新版本。",
  silent: "bubblewrap 没有任何提示就退出或卡住了",
  runDoctor: "请在终端运行 `eval-guard doctor` 检查本机。",
}
