/** Flags of the subcommands that install or grade. */
import * as Schema from "effect/Schema"
import * as Evaluator from "eval-guard/Evaluator"
import { PIP_INDEXES } from "eval-guard/Materials"
import * as Sources from "eval-guard/Sources"
import * as WorkLimits from "eval-guard/WorkLimits"
import { group, numeric, valued } from "./flags.ts"

export const seed = valued(
  "seed",
  "N",
  `The seed of the test data. The default is ${Evaluator.DEFAULT_SEED}.`,
  numeric(Evaluator.Seed),
)
export const python = valued(
  "python",
  "PYTHON",
  "The interpreter for a task's .venv or for PyTorch, by name or path.",
  Schema.Trim,
)

export const sources = group({
  remote: valued(
    "remote",
    "REMOTE",
    "One of the task's git remotes, a URL, or the path of a clone.",
    Schema.Trim,
  ),
  pipIndex: valued("pip-index", "INDEX", `${Object.keys(PIP_INDEXES).join(", ")}, or a URL.`, Schema.Trim),
  gitProxy: valued(
    "git-proxy",
    "PROXY",
    "For git alone. The environment's proxies are never used.",
    Sources.Proxy,
  ),
  pipProxy: valued("pip-proxy", "PROXY", "For pip alone, such as 127.0.0.1:7897.", Sources.Proxy),
  cifarMirror: valued(
    "cifar-mirror",
    "MIRROR",
    "toronto, cave, or the URL or path of a tar.gz.",
    Schema.Trim,
  ),
  cifarProxy: valued("cifar-proxy", "PROXY", "For the CIFAR download alone.", Sources.Proxy),
  python,
})

const limit = (name: string, setting: keyof typeof WorkLimits.fields, what: string) =>
  valued(name, "N", `${what} By default the setting ${setting}.`, numeric(WorkLimits.fields[setting]))

export const limits = group({
  workspaceMegabytes: limit(
    "workspace-mb",
    "workspaceMegabytes",
    "The workspace's size at which the work is ended.",
  ),
  memoryMegabytes: limit("memory-mb", "memoryMegabytes", "The memory for all of the agent's processes."),
  maxProcesses: limit("max-processes", "maxProcesses", "The agent's processes and threads."),
})
