export const runs = {
  unknownJob: "没有 ID 为“{id}”的后台任务。",
  unknownRun: "没有 ID 为“{id}”的运行记录。",
  runBusy: "另一个进程正在处理运行记录 {id}。请等它结束。",
  notRun: "它不是运行记录",
  bug: "这是程序缺陷：{defect}",
  storingSnapshot: "正在保存工作区的快照",
  guardNotInForce: "守护已开启但未生效，因此这次工作没有成绩。{problem}",
  machineFailed: "机器在工作期间出现故障，因此这次工作没有成绩。{problem}",
  neverJoined: "驱动程序没有打开任何受守护的会话，并以状态码 {exitStatus} 退出。",
  diskFilledByOthers: "智能体工作期间，磁盘被其他程序写满。",
  diskIsShort: "磁盘空间不足，因此工作区被限制为 {megabytes} MiB",
}
