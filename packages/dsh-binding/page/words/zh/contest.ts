export const contest = {
  otherSubmission: "{other} 与参评的 {submission} 不同。",
  submissions: "提交",
  noSubmission: "无论 {archive} 解压在何处，工作区中都没有 {name}。",
  schedule: "赛程",
  default: "默认",
  full: "完整",
  theBaseline: "基准程序",
  noSources: "{what} 中没有 .cpp 文件。",
  doesNotCompile: "{what} 无法编译：g++ {ending}。",
}
