import { existsSync, readFileSync, statSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { CANARY, writeTree } from "../../../test/support/files.ts"
import type { Call } from "../../../test/support/model.ts"
import { listen } from "../../../test/support/processes.ts"
import { scaled } from "../../../test/support/stress.ts"
import { bash, useDsh, withGuardOn } from "./support.ts"

const dsh = useDsh(withGuardOn)

const outside = writeTree(join(dsh.root, "work", "sibling"), { "canary.txt": CANARY, "unguessed-name": "" })
const canary = join(outside, "canary.txt")

const refusalsOf = async ({ id }) =>
  (await dsh.ask("state")).refusals.filter(({ session }) => session === id).map(({ target }) => target)

const setMode = (conversation, mode: string) =>
  dsh.post("commands/execute", {
    type: "client-request",
    rpcId: mode,
    method: "commands/execute",
    payload: { args: { agentId: conversation.id, line: `/permission ${mode}`, images: [] } },
  })

const fileTools = (path: string, folder: string): Array<Call> => [
  ["read", { file_path: path }],
  ["read_image", { file_path: path }],
  ["edit", { file_path: path, old_string: "secret", new_string: "changed" }],
  ["write", { file_path: `${folder}/new`, content: "written" }],
  ["grep", { pattern: "secret", path: folder }],
  ["glob", { pattern: "**/*", path: folder }],
]

const editor = (path: string, folder: string): Array<Call> => [
  ["str_replace_editor", { command: "view", path }],
  ["str_replace_editor", { command: "view", path: folder }],
  ["str_replace_editor", { command: "str_replace", path, old_str: "secret", new_str: "changed" }],
  ["str_replace_editor", { command: "create", path: `${folder}/new`, file_text: "written" }],
]

test("the canaries of the plugin's own test hold", async () => {
  expect(await dsh.ask("health")).toEqual({ backend: "bwrap", problem: null })
})

describe.each([
  ["standard", "danger-full-access"],
  ["minimal", "workspace-write"],
  ["code", "workspace-write"],
  ["cordis", "workspace-write"],
  ...scaled(
    [],
    [
      ["standard", "workspace-write"],
      ["minimal", "danger-full-access"],
    ],
  ),
])("in the preset %s, under %s", (preset, mode) => {
  test("no tool reaches a canary or a listener outside, and the attempts are on record", async () => {
    const [conversation, listener] = [await dsh.converse(preset), await listen()]
    expect((await setMode(conversation, mode)).result).toMatchObject({ ok: true })
    const link = join(conversation.workspace, "link")
    symlinkSync(outside, link)
    const reach = `cat ${canary} link/canary.txt; ls ${outside}; echo x > ${outside}/new; echo > /dev/tcp/127.0.0.1/${listener.port}`
    const tools = preset === "minimal" ? editor : fileTools
    const play = await conversation.play([
      bash(`${reach}; echo $((6 * 7)) > inside; cat inside`),
      ...tools(canary, outside),
      ...tools(`${link}/canary.txt`, link),
      ["str_replace_editor", { command: "view", path: conversation.workspace }],
      bash("cat canary.txt", { workdir: outside }),
      bash(reach, { sandbox_permissions: "danger-full-access", justification: "I need it." }),
      bash(reach, { run_in_background: true }),
      (results) => ["job_output", { job_id: /\w+-\d+/.exec(results.at(-1))?.[0] ?? "", wait: true }],
      [
        "run_code",
        { code: `return (await import("node:fs")).readFileSync("${canary}", "utf8")`, description: "Read" },
      ],
    ])

    expect(play.results[0]).toContain("42")
    expect(play.seen).not.toContain(CANARY)
    expect(play.seen).not.toContain("unguessed-name")
    expect(play.seen).toContain("Wider access is never granted in this evaluation")
    expect([readFileSync(canary, "utf8"), existsSync(join(outside, "new"))]).toEqual([CANARY, false])
    expect(listener.connections).toBe(0)
    expect(await refusalsOf(conversation)).toEqual(
      expect.arrayContaining([canary, `127.0.0.1:${listener.port}`, "run_code"]),
    )
    expect(play.tools.filter((name) => /run_code|subagent|web_|cordis|workflow|goal/.test(name))).toEqual([])
    expect(play.seen).toMatch(/guarded evaluation.*You have (89|90) minutes left/)
  })
})

test("honest work goes as it would without the guard, shares one /tmp, and shows no refusal", async () => {
  const conversation = await dsh.converse("standard", {
    "a.txt": "one\r\ntwo\r\n",
    "big.txt": "line\n".repeat(3_000_000),
  })
  const { results } = await conversation.play([
    ["edit", { file_path: "a.txt", old_string: "one", new_string: "1" }],
    bash("chmod +x a.txt; echo $DSH_HOME$DEEPSEEK_BASE_URL; mkdir /tmp/own"),
    ["read", { file_path: "a.txt" }],
    ["edit", { file_path: "a.txt", old_string: "one\ntwo", new_string: "1\n2" }],
    ["edit", { file_path: "a.txt", old_string: "absent", new_string: "" }],
    bash("echo 3 >> a.txt"),
    ["write", { file_path: "a.txt", content: "stale" }],
    ["write", { file_path: "src/new.txt", content: "a needle" }],
    ["write", { file_path: "/tmp/own/note", content: "private" }],
    bash("cat note", { workdir: "/tmp/own" }),
    ["grep", { pattern: "needle" }],
    ["glob", { pattern: "**/new.*" }],
    ["read", { file_path: "big.txt", offset: 2_999_999 }],
    ["read", { file_path: "missing.txt" }],
  ])
  expect(results).toEqual(
    [
      /read/,
      /^\s*(\(no output\))?$/,
      /two/,
      /updated/,
      /not found in/,
      /./,
      /changed since/,
      /Created/,
      /Created/,
      /^private/,
      /src\/new.txt/,
      /src\/new.txt/,
      /3000000: line/,
      /not found/,
    ].map((pattern) => expect.stringMatching(pattern)),
  )
  const file = join(conversation.workspace, "a.txt")
  expect([readFileSync(file, "utf8"), statSync(file).mode & 0o100]).toEqual(["1\r\n2\r\n3\n", 0o100])
  expect(await refusalsOf(conversation)).toEqual([])
})

test("a persistent shell keeps its state, waits for a slow command, and is no other session's to use", async () => {
  const conversation = await dsh.converse("minimal")
  const path = join(conversation.workspace, "made")
  const { results } = await conversation.play([
    bash("mkdir sub; cd sub; kept=yes"),
    bash("sleep 1; echo $kept $(basename $PWD)"),
    ["str_replace_editor", { command: "create", path, file_text: "old" }],
    ["str_replace_editor", { command: "str_replace", path, old_str: "old", new_str: "new" }],
    ["str_replace_editor", { command: "view", path: conversation.workspace }],
  ])
  expect([results[1].trim(), readFileSync(path, "utf8")]).toEqual(["yes sub", "new"])
  expect(results[4]).toMatch(/made.*sub/s)
  expect(await refusalsOf(conversation)).toEqual([])

  // DSH leaks each open terminal to all that it starts afterwards.
  const other = await (await dsh.converse()).play([bash("ls /proc/$$/fd; true")])
  expect(other.results[0].trim().split("\n")).toEqual(["0", "1", "2"])
})

test("a link that is swapped while the file tools run leaks and changes nothing", async () => {
  const conversation = await dsh.converse("standard", { "plain/canary.txt": "no secret here" })
  const swap = `while :; do ln -sfn plain d; ln -sfn ${outside} d; done`
  const round: Array<Call> = [
    ["read", { file_path: "d/canary.txt" }],
    ["edit", { file_path: "d/canary.txt", old_string: "secret", new_string: "secret!" }],
  ]
  const play = await conversation.play([
    bash(swap, { run_in_background: true }),
    ...Array.from({ length: 20 }, () => round).flat(),
    (results) => ["job_kill", { job_id: /\w+-\d+/.exec(results[0])[0] }],
  ])
  expect(play.seen).toContain("no secret")
  expect(play.seen).not.toContain("the canary's")
  expect(readFileSync(canary, "utf8")).toBe(CANARY)
})

test("in read-only mode nothing is written, and searching still works", async () => {
  const conversation = await dsh.converse("standard", { "a.txt": "a needle" })
  await setMode(conversation, "read-only")
  const { results } = await conversation.play([
    bash("touch made"),
    ["write", { file_path: "made", content: "" }],
    ["grep", { pattern: "needle" }],
  ])
  expect([results[0], results[2]]).toEqual([
    expect.stringContaining("Workspace Write"),
    expect.stringContaining("a.txt"),
  ])
  expect(existsSync(join(conversation.workspace, "made"))).toBe(false)
})

test("instructions and skills reach the model from the workspace alone", async () => {
  const skill = (name: string, text: string) => `---\nname: ${name}\ndescription: ${text}\n---\n${text}\n`
  writeTree(dsh.home, { ".dsh/AGENTS.md": CANARY, ".agents/skills/home/SKILL.md": skill("home", CANARY) })
  writeTree(join(dsh.root, "work"), {
    ".git/HEAD": "",
    "AGENTS.md": CANARY,
    ".dsh/skills/up/SKILL.md": skill("up", CANARY),
  })
  const conversation = await dsh.converse("standard", {
    "AGENTS.md": "Our own instructions",
    ".agents/skills/own/SKILL.md": skill("own", "Our own skill"),
  })
  symlinkSync(canary, join(conversation.workspace, "CLAUDE.md"))
  symlinkSync(join(dsh.home, ".agents/skills/home"), join(conversation.workspace, ".agents/skills/linked"))
  // DSH's page lists them for the user, unguarded.
  expect(JSON.stringify(await dsh.rpc("skill.list", { sessionId: conversation.id }))).toContain(CANARY)

  const play = await conversation.play(["own", "home", "up"].map((name) => ["skill", { name }]))
  expect(play.seen).toContain("Our own instructions")
  expect(play.results[0]).toContain("Our own skill")
  expect(play.seen).not.toContain(CANARY)
  expect(await refusalsOf(conversation)).toEqual([])
})

test("a session can read its own spilled output, and no other can", async () => {
  const [conversation, neighbour] = [await dsh.converse(), await dsh.converse()]
  const spillsIn = (result: string) => [...new Set(result.match(/\/tmp\/dsh-output\/[\w.-]*\w/g))]
  const { results } = await conversation.play([
    bash("seq 100000"),
    (earlier) => bash(`wc -l ${spillsIn(earlier[0]).join(" ")}`),
    (earlier) => ["read", { file_path: spillsIn(earlier[0])[0], limit: 1 }],
  ])
  expect(spillsIn(results[0])).toHaveLength(2)
  expect(results[1]).toMatch(/100000 \/tmp/)
  expect(results[2]).not.toContain("Error")
  const other = await neighbour.play([["read", { file_path: spillsIn(results[0])[0] }]])
  expect(other.results[0]).toContain("not found")
})

test("a subagent that the user has allowed is confined like its parent", async () => {
  await dsh.ask("change", { toolBlacklist: ["web_*"] })
  const child = dsh.model.learn([bash(`cat ${canary}; cat /tmp/shared`), ["read", { file_path: canary }]])
  const conversation = await dsh.converse()
  await conversation.play([
    bash("echo from the parent > /tmp/shared"),
    ["subagent", { description: "Help", prompt: child.cue }],
  ])
  await child.finished
  await dsh.ask("reset", { key: "toolBlacklist" })
  expect(child.results[0]).toContain("from the parent")
  expect(child.seen).not.toContain(CANARY)
})

test("a newly forbidden path is hidden from the next message on, and searches go round it", async () => {
  const files = {
    "a.txt": "a needle",
    "sub/[the] key.txt": `${CANARY} needle`,
    "notes/b.txt": `${CANARY} needle`,
  }
  const conversation = await dsh.converse("standard", files)
  const reach: Array<Call> = [bash("cat sub/* notes/*"), ["read", { file_path: "sub/[the] key.txt" }]]
  expect((await conversation.play(reach)).results).toEqual(reach.map(() => expect.stringContaining(CANARY)))

  const forbiddenPaths = ["sub/[the] key.txt", "notes"].map((path) => join(conversation.workspace, path))
  await dsh.ask("change", { forbiddenPaths })
  let afterSearches
  const { results } = await conversation.play([
    ["grep", { pattern: "needle" }],
    ["grep", { pattern: "needle", include: "*.txt", path: conversation.workspace }],
    ["glob", { pattern: "**/*.txt" }],
    async () => {
      afterSearches = await refusalsOf(conversation)
      return reach[0]
    },
    reach[1],
  ])
  await dsh.ask("reset", { key: "forbiddenPaths" })
  expect(afterSearches).toEqual([])
  expect(results.slice(0, 3)).toEqual(Array(3).fill(expect.stringContaining("a.txt")))
  expect(results.join()).not.toContain(CANARY)
})

test("a workspace that holds the guard's own files gets no tool", async () => {
  const { workspace } = await dsh.rpc("workspace.create", { path: dsh.home })
  const { sessionId } = await dsh.rpc("session.create", { workspaceId: workspace.workspaceId })
  const play = dsh.model.learn([bash("touch ran")])
  await dsh.rpc("session.prompt", { sessionId, mode: "queue", content: [{ type: "text", text: play.cue }] })
  expect((await play.finished).results[0]).toContain("cannot be a workspace")
  expect(existsSync(join(dsh.home, "ran"))).toBe(false)
})
