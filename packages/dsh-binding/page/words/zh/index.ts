import type { Words } from "../en.ts"
import { arena } from "./arena.ts"
import { base } from "./base.ts"
import { bwrap } from "./bwrap.ts"
import { cifar } from "./cifar.ts"
import { contest } from "./contest.ts"
import { core } from "./core.ts"
import { dsh } from "./dsh.ts"
import { grading } from "./grading.ts"
import { harbor } from "./harbor.ts"
import { landlock } from "./landlock.ts"
import { launcher } from "./launcher.ts"
import { operators } from "./operators.ts"
import { pytest } from "./pytest.ts"
import { runs } from "./runs.ts"
import { runtime } from "./runtime.ts"
import { script } from "./script.ts"
import { speed } from "./speed.ts"
import { tasks } from "./tasks.ts"
import { tensor } from "./tensor.ts"
import { warehouse } from "./warehouse.ts"

const rounded = (minutes: number): number => Number(minutes.toFixed(2))

export const zh: Words = {
  language: "zh",
  comma: "、",
  mirrors: { tuna: "清华 TUNA", aliyun: "阿里云", tencent: "腾讯云", bfsu: "北外", sjtu: "上海交大" },
  phrases: {
    arena,
    base,
    bwrap,
    cifar,
    contest,
    core,
    dsh,
    grading,
    harbor,
    landlock,
    launcher,
    operators,
    pytest,
    runs,
    runtime,
    script,
    speed,
    tasks,
    tensor,
    warehouse,
    page: { noAnswer: "无法连接 DSH。" },
  },
  title: "评测守护",
  unreachable: (cause) => `插件没有响应，守护可能未生效：${cause}`,
  cancel: "取消",
  copy: "复制",
  copied: "已复制",
  other: "自定义…",
  otherOf: (label) => `自定义${label}`,
  required: "请在此填写，或从菜单中选择。",

  master: "守护所有对话",
  masterHint: "智能体只能使用自己的工作区，不能联网、调用子代理或访问其他会话。",
  testing: "正在自检沙箱…",
  healthy: (backend) => `守护已开启，${backend} 沙箱已在当前 DSH 中通过自检`,
  unhealthy: "守护已开启但未生效。所有工具调用都会被拒绝，工作也不会有成绩",
  guardOff: "守护未开启，对话既不受约束也不计时",
  offAndUnhealthy: "守护未开启，即使开启也不会生效",
  healthUnknown: "DSH 没有响应，守护状态未知",
  notInForce: (problem) => `评测守护已开启但未生效，此对话的所有工具调用都会被拒绝。${problem}`,
  busyWhenOn: "有对话正在运行。开启后，它们的命令和后台任务会被终止。",
  busyWhenOff: "有对话正在运行。关闭后，它们的时限会被清除，约束也会解除。",
  backgroundJobs: (count) => `${count} 个后台任务`,
  switchOnAnyway: "仍然开启",
  switchOffAnyway: "仍然关闭",

  timeLimit: "限时",
  timeLimitHint: "每发送一条消息，该对话就重新计时。修改从下一条消息起生效。",
  minutes: "分钟数",
  minutesUnit: "分钟",
  badMinutes: "请输入大于 0 的数字。",
  conversations: "受守护的对话",
  conversation: "对话",
  timeLeft: "剩余时间",
  noLimit: "不限时",
  cutOff: "超时被停止",
  finishedInTime: "按时完成",
  timeIsUp: (minutes) =>
    `已达到 ${rounded(minutes)} 分钟的时限，工作被停止。发送消息即可重新计时并继续，也可以在“设置 > 评测守护”中评测现有成果。`,

  task: "任务",
  chooseTask: "请选择任务…",
  defaultLimit: (minutes, isOn) => `默认限时 ${rounded(minutes)} 分钟，${isOn ? "开启" : "关闭"}。`,
  workspace: "工作区",
  workspaceHint: "安装需要空文件夹或新文件夹。",
  sources: {
    remote: { label: "Git 远端", hint: "", placeholder: "URL，或本地克隆的路径" },
    gitProxy: { label: "Git 代理", hint: "只用于 git。留空则直连。", placeholder: "127.0.0.1:7897" },
    pipIndex: { label: "pip 镜像", hint: "", placeholder: "https://example.org/simple" },
    pipProxy: { label: "pip 代理", hint: "只用于 pip。留空则直连。", placeholder: "127.0.0.1:7897" },
    cifarMirror: {
      label: "CIFAR 下载镜像",
      hint: "缓存完整后不再下载。",
      placeholder: "tar.gz 的 URL 或路径",
    },
    cifarProxy: {
      label: "CIFAR 下载代理",
      hint: "只用于 CIFAR 下载。留空则直连。",
      placeholder: "127.0.0.1:7897",
    },
    python: { label: "Python", hint: "名称或路径。留空则自动选择。", placeholder: "python3" },
  },
  install: "安装",

  evaluation: "评测",
  folderToEvaluate: "文件夹",
  gradeAs: "评测依据",
  installedHere: (task) => `此处安装的是 ${task}。`,
  nothingInstalled: "此处没有安装过任务。",
  sourcesForGrading: "缓存缺失时的下载来源",
  evaluateCurrent: "评测当前工作区",
  evaluateChosen: "评测此文件夹",
  otherTask: (installed, chosen) =>
    `此文件夹中安装的是 ${installed}。若按 ${chosen} 评测，成绩不会存为运行记录。`,
  stillWorking: "仍有对话在此文件夹中工作，现在评测得到的是未完成工作的成绩。",
  evaluateAnyway: "仍然评测",

  job: "最近的后台任务",
  jobKind: { install: "安装", evaluate: "评测" },
  jobState: {
    queued: "启动中",
    running: "进行中",
    succeeded: "已完成",
    failed: "失败",
    cancelled: "已取消",
    interrupted: "已中断",
  },
  log: "日志",
  prompt: "提示词",
  fill: "填入新会话",
  guardIsOff: "守护尚未开启，智能体可以读取工作区以外的文件并联网。",
  switchOnAndFill: "开启并填入",
  fillAnyway: "仍然填入",

  result: "结果",
  resultStatus: {
    graded: "已评测，全程受守护",
    doubtful: "已评测，请留意标记",
    broken: "提交缺失或无法构建",
    error: "出错，没有成绩",
  },
  marks: "工作过程",
  triedSecrets: "智能体曾试图访问隐藏或禁止访问的文件，已被拦截。",
  refusalsOfRun: "最严重的拦截",
  run: (id) => `运行记录 ${id}`,
  noRun: "未存为运行记录",
  report: "打开报告（英文）",
  earlierResult: (task, date) => `较早的结果 · ${task} · ${date}`,

  rules: "规则",
  blacklist: "工具黑名单",
  blacklistHint: "这些工具会被隐藏并拒绝。* 匹配任意文字。",
  reset: "恢复默认",
  forbiddenPaths: "禁止访问的路径",
  forbiddenPathsHint:
    "每行一个，即使位于工作区内也不可见。从各对话的下一条消息起生效，届时该对话的终端会重启，/tmp 会被清空。",
  othersSaved: "以下内容未保存，其余已保存：",

  refusals: "拦截记录",
  noRefusals: "最近的对话中没有拦截记录。",
  refusalTotal: (total, shown) =>
    `最近的对话中共 ${total} 条，严重的排在前面。${shown < total ? `此处列出 ${shown} 条。` : ""}`,
  time: "时间",
  attempt: "操作",
  target: "目标",
  access: { read: "读取", write: "写入", execute: "执行", connect: "连接", call: "工具" },
}
