export const speed = {
  ratio: "速度比",
  against: "速度比（相对{baseline}）",
  withSpread: "{ratio}（波动 {spread}）",
  whileBusy: "{ratio}，机器繁忙",
  busy: "机器过于繁忙，这些速度不可信：其他工作占用了 {cpus} 个 CPU。请在空闲时重新评测。",
  unsteady: "机器不够稳定，这些速度不可信：基线自身的用时波动达 {spread}。请在空闲时重新评测。",
}
