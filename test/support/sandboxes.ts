import { readFileSync } from "node:fs"
import type { World } from "./files.ts"
import { processesWith } from "./processes.ts"

export const childrenOf = (pid: number) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean).map(Number)

/** Signals a part of the one session that this test process has open in its world. */
export const killSandbox = (world: World, part: "supervisor" | "first process", signal = "SIGKILL") => {
  const ours = processesWith(`--activity\0${world.state}/`).map(Number)
  const supervisor = childrenOf(process.pid).find((pid) => ours.includes(pid))
  const [child] = childrenOf(supervisor)
  // With Landlock the supervisor's child is the first process, and otherwise it is bubblewrap.
  const first = ours.includes(child) ? child : childrenOf(child)[0]
  process.kill(part === "supervisor" ? supervisor : first, signal)
}
