export const landlock = {
  cannotProtect: "它无法保护位于可写文件夹中的 {path}",
  moveOut: "请把它移出工作区，或改用 bwrap 沙箱。",
  silent: "它没有任何提示就退出或卡住了",
  runDoctor: "请在终端运行 `eval-guard doctor` 检查本机。",
  missing: "内核没有 Landlock，或被容器的过滤器屏蔽",
  upgradeKernel:
    "请使用 Linux 5.13 或更新版本（/sys/kernel/security/lsm 中须有 landlock），以及 Docker 23 或更新版本。",
  listenerTaken: "唯一的 seccomp 监听器已被其他程序占用，WSL2 的镜像网络即是如此",
  useBwrap: "请改用 bwrap 沙箱。",
}
