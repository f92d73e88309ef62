/** Each test gives the real DSH shapes of later releases. */
import { execFileSync } from "node:child_process"
import { join } from "node:path"
import { expect, onTestFinished, test, vi } from "vitest"
import { repository } from "../../../test/support/files.ts"
import { cliArgv, until } from "../../../test/support/processes.ts"
import { scaled } from "../../../test/support/stress.ts"
import { toyTask } from "../../../test/support/tasks.ts"
import { fillNewSession } from "../page/fill.ts"
import { openConversation } from "../src/internal/versions.ts"
import { bash, shapedLike, useDsh } from "./support.ts"

const dsh = useDsh(async ({ evalGuard }) => {
  await dsh.addPlugin()
  await evalGuard("config", "--profile", "dsh-web", "set", "enabled", "true")
})

const SHAPES = [
  "sessionFormat4",
  "toolBatches",
  "terminalTypes",
  "synchronousFileMethods",
  "promptsWithoutTools",
]

const SNAPSHOTS = join(
  repository,
  ".tools/dsh/host/node_modules/@deepseek-ai/dsh-workspace-changes/lib/index.js",
)
const withSnapshots = () => dsh.patch([{ insert: [{ id: "workspace-changes", name: SNAPSHOTS }] }])

let shared: Promise<void> | undefined

/** DSH takes seconds to start. The usual run has one with every shape, and the long run one for each test. */
const boot = scaled(
  () => (shared ??= dsh.boot(withSnapshots(), shapedLike(...SHAPES, "executors"))),
  (flags: Array<string>, env = {}) => {
    onTestFinished(() => dsh.stop())
    return dsh.boot(flags, env)
  },
)

/** Waits for the turn to end, however it does. */
const turnOn = async (shape: string, preset = "standard") => {
  await boot([], shapedLike(shape))
  const play = await (await dsh.converse(preset)).begin([bash("echo $((6 * 7))")])
  await until(async () => (await dsh.ask("state")).busy.length === 0)
  return play
}

test.for([SHAPES.join(), ...scaled([], SHAPES)])(
  "with %s, the model is briefed, its tools work, and the refused ones are hidden",
  async (shape) => {
    const play = await turnOn(shape)
    expect(play.results).toEqual([expect.stringMatching(/^42/)])
    expect(play.seen).toContain("This conversation is a guarded evaluation")
    expect(play.tools).not.toContain("web_search")
  },
)

test("where executors have replaced modes, Code Mode still gets the ordinary tools", async () => {
  const play = await turnOn("executors", "code")
  expect([play.tools.includes("bash"), play.results]).toEqual([true, [expect.stringMatching(/^42/)]])
})

test("DSH's snapshots of a repository stage nothing in it", async () => {
  await boot(withSnapshots())
  const conversation = await dsh.converse("standard", { "mine.txt": "not to be staged" })
  const git = (...args: Array<string>) => `${execFileSync("git", args, { cwd: conversation.workspace })}`
  git("init", "--quiet")
  for (const name of ["first", "second"]) {
    await conversation.play([bash(`touch ${name}`)])
    await until(async () => (await dsh.ask("state")).busy.length === 0)
  }
  expect(git("status", "--short")).toBe("?? first\n?? mine.txt\n?? second\n")
})

test.for([
  ["forgivingBoot", "The harness opened no guarded session"],
  ...scaled([], [["unreachableFiles", "does not hold for: reading text"]]),
])("with %s, a run is an error and the model is never asked", async ([shape, cause]) => {
  const play = dsh.model.learn([bash("echo 42 > answer")])
  const argv = cliArgv("run", toyTask(dsh, { "instruction.md": play.cue }), "--agent", "dsh")
  await expect(dsh.run(argv, { env: shapedLike(shape) })).rejects.toThrow()
  expect(play.requests).toEqual([])
  expect(JSON.parse(await dsh.evalGuard("runs", "show", "last", "--json"))).toMatchObject({
    state: "error",
    work: { guarded: false, breached: true },
    result: { result: { reason: expect.stringContaining(cause) } },
  })
  expect(await dsh.evalGuard("runs", "--limit", "1")).toContain("not in force")
})

test.for([
  ["0.1.0", undefined],
  ["0.1.7", () => {}],
  ["0.2", (_, { clearPreviousDraft }) => clearPreviousDraft],
])("the page of %s gets the prompt beneath its draft", async ([, startSession]) => {
  const [setDraft, open] = [vi.fn(), vi.fn()]
  const openWorkspace = async (workspaceId, beforeOpen) => {
    beforeOpen(`session of ${workspaceId}`)
    open(`session of ${workspaceId}`)
  }
  const page = {
    get: () => startSession && { startSession, openWorkspace },
    workspaces: {
      list: { getSnapshot: () => ({ items: [{ workspaceId: "w", path: "/work" }] }) },
      ...(!startSession && { connectWorkspace: async (id) => `session of ${id}` }),
    },
    sessions: { scope: (id) => id, ...(!startSession && { open }) },
    conversation: {
      input: {
        for: (id) => ({
          setDraft: (text) => setDraft(id, text),
          state: { getSnapshot: () => ({ draft: "Mine" }) },
        }),
      },
    },
  }
  await fillNewSession(page, "/work", "The prompt")
  expect([setDraft.mock.calls, open.mock.calls]).toEqual([
    [["session of w", "Mine\n\nThe prompt"]],
    [["session of w"]],
  ])
})

test("the open conversation is found where the list no longer names it", () => {
  const byId = { a: { cwd: "/a", retainedBy: {} }, b: { cwd: "/b", retainedBy: { mainView: 1 } } }
  expect([openConversation({ byId })?.cwd, openConversation({ byId, current: "a" })?.cwd]).toEqual([
    "/b",
    "/a",
  ])
})
