export const harbor = {
  runningLive: "正在智能体自己的容器中运行 tests/test.sh",
  noReward: "{ending}，且没有在 /logs/verifier 中写入奖励值",
  unhealthy: "健康检查 `{command}` 未能通过。",
  setupFailed: "步骤 {step} 的 setup.sh {ending}。",
  needsUsers:
    "任务以用户 {user} 运行，而本机的镜像中只有 root。请安装 uidmap，并在 /etc/subuid 和 /etc/subgid 中为你的账户分配 65,536 个 id。",
  noAttempt: "该文件夹中没有此任务的作答。带有 Harbor 镜像的任务须通过 `eval-guard run` 完成。",
  badLayer: "此次作答的镜像层被拒绝，原因：{problem}。",
  onlyLive: "此次作答只能在其运行中的容器里评测，而该容器已不存在，且任务此后有过改动。",
  gradedLive: "此成绩来自智能体工作时的容器，无法由存储的镜像层重现。",
  otherImage: "智能体工作之后，镜像已被重新构建。",
  missed: "评测脚本请求了未录制的下载：{urls}。`eval-guard validate` 会录制它们。",
  steering: "智能体改动了可能左右评测脚本的程序、启动文件或链接：{paths}。",
}
