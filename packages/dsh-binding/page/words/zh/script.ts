export const script = {
  running: "正在运行 tests/test.sh",
  fault: "tests/test.sh {what}。",
  timedOut: "未在 {seconds} 秒内结束",
  noReward: "{ending}，且没有向 $EVAL_REWARD_FILE 写入得分",
  rewardUnreadable: "留下的得分文件无法读取：{reason}",
  reward: "得分",
  emptyReward: "写入的得分是空的",
  invalidReward: "写入的得分 {text} 既不是有限的数，也不是由数组成的 JSON 对象",
  callKilled: "$EVAL_RUN 运行的命令被强制终止：{program}。",
  lateLink: "$EVAL_RUN 运行的命令被中途终止，并留下了指向工作区之外的链接。",
}
