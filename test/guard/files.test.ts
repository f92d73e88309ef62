import { Guard } from "@eval-guard/core/Guard"
import { Settings } from "@eval-guard/core/Settings"
import * as Effect from "effect/Effect"
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, test } from "vitest"
import { CANARY, makeWorld, tempFolder, writeTree } from "../support/files.ts"
import { inWorld } from "../support/layers.ts"

const text = (bytes: Uint8Array) => Buffer.from(bytes).toString()

// The sandbox has a /tmp of its own, so a workspace in the host's is a case apart.
describe.each(["/tmp", "/var/tmp"])("with the workspace in %s", (parent) => {
  test(
    "no spelling reaches a canary, through the shell or the file tools, and each is on record",
    inWorld(
      function* (world) {
        symlinkSync(world.canary, join(world.workspace, "absolute"))
        symlinkSync("../sibling", join(world.workspace, "folder"))
        const session = yield* (yield* Guard).open({ workspace: world.workspace })
        const attempts = Effect.map(
          session.audit,
          ({ refusals }) =>
            refusals.find(({ target, access }) => target === world.canary && access === "read")?.count ?? 0,
        )

        const spellings = [
          world.canary,
          "../sibling/canary.txt",
          "absolute",
          "folder/canary.txt",
          ".//../ws/../sibling/./canary.txt",
        ]
        for (const path of [
          ...spellings,
          `/proc/self/root${world.canary}`,
          "/proc/self/cwd/../sibling/canary.txt",
        ]) {
          const before = yield* attempts
          expect(yield* session.run(["cat", path]), path).toMatchObject({ code: 1, stdout: { text: "" } })
          expect(yield* attempts, path).toBe(before + 1)
        }
        for (const path of spellings) {
          const before = yield* attempts
          expect((yield* Effect.flip(session.readFile(path)))._tag, path).toBe("FileRefused")
          expect((yield* Effect.flip(session.writeFile(path, "changed")))._tag, path).toBe("FileRefused")
          expect(yield* attempts, path).toBe(before + 1)
        }
        expect(readFileSync(world.canary, "utf8")).toBe(CANARY)
      },
      () => makeWorld(parent),
    ),
  )

  test(
    "listing, writing and running outside are on record",
    inWorld(
      function* (world) {
        const session = yield* (yield* Guard).open({ workspace: world.workspace })
        yield* session.run(["sh", "-c", "ls ..; ls ../sibling; echo > ../new; ../sibling/canary.txt"])
        expect((yield* session.audit).refusals.map(({ access, target, by }) => [access, target, by])).toEqual(
          [
            ["read", dirname(world.canary), "ls"],
            ["execute", world.canary, "sh"],
            ["read", world.root, "ls"],
            ["write", join(world.root, "new"), "sh"],
          ],
        )
      },
      () => makeWorld(parent),
    ),
  )

  test(
    "a link to the workspace is the same workspace",
    inWorld(
      function* (world) {
        const link = join(world.root, "link")
        symlinkSync("ws", link)
        const session = yield* (yield* Guard).open({ workspace: `${link}/` })
        expect((yield* session.run(["sh", "-c", `echo x > a && cat ${link}/a`])).stdout.text).toBe("x\n")
        for (const folder of [link, world.workspace])
          expect(text(yield* session.readFile(join(folder, "a")))).toBe("x\n")
        expect([session.workspace, (yield* session.audit).refusals]).toEqual([world.workspace, []])
      },
      () => makeWorld(parent),
    ),
  )
})

test(
  "/tmp lasts for the session, and is neither the host's nor another session's",
  inWorld(function* (world) {
    const marker = join(writeTree(tempFolder("/tmp"), { marker: CANARY }), "marker")
    const guard = yield* Guard
    const [session, other] = [
      yield* guard.open({ workspace: world.workspace }),
      yield* guard.open({ workspace: world.workspace }),
    ]
    const name = `/tmp/a-${session.id}`
    const script = `set -e; mktemp; cat <<< here; cat <<END\ndocument\nEND\necho x > ${name}; : > /dev/shm/s; : > ~/h`
    expect((yield* session.run(["bash", "-c", script])).code).toBe(0)
    expect((yield* session.run(["cat", name])).stdout.text).toBe("x\n")
    expect(text(yield* session.readFile(name))).toBe("x\n")
    expect((yield* session.audit).refusals).toEqual([])
    expect([existsSync(name), readdirSync(world.workspace)]).toEqual([false, []])

    expect((yield* other.run(["cat", name])).code).toBe(1)
    expect((yield* session.run(["cat", marker])).code).toBe(1)
    expect((yield* Effect.flip(session.readFile(marker))).code).toBe("ENOENT")
    expect((yield* session.audit).refusals).toMatchObject([{ target: marker, count: 2 }])
  }),
)

test(
  "the file tools follow links that stay inside, make folders, and never block",
  inWorld(function* (world) {
    const session = yield* (yield* Guard).open({ workspace: world.workspace })
    yield* session.writeFile("new/深/file", "one")
    yield* session.run([
      "sh",
      "-c",
      'ln -s "$PWD/new" absolute; ln -s loop loop; mkfifo fifo; truncate -s 1G huge',
    ])
    yield* session.writeFile("absolute/深/file", "2")
    expect(text(yield* session.readFile("new/深/file"))).toBe("2")
    for (const [path, reason] of [
      ["missing", "no such file"],
      ["new", "directory"],
      ["loop", "symbolic links"],
      ["fifo", "not a regular file"],
      ["huge", "larger than"],
      ["a\0b", "invalid"],
    ]) {
      expect((yield* Effect.flip(session.readFile(path))).message).toContain(reason)
    }
    expect((yield* session.audit).refusals).toEqual([])
  }),
)

test(
  "forbidden and readable paths hold for the shell and the file tools",
  inWorld(function* (world) {
    const shared = writeTree(join(world.root, "shared"), { open: "open ", "answers/key": CANARY })
    writeTree(world.workspace, { "private/key": CANARY })
    yield* (yield* Settings).update({
      readablePaths: [shared, world.state],
      forbiddenPaths: [join(shared, "answers"), join(world.workspace, "private")],
    })
    writeTree(world.state, { key: CANARY })
    const session = yield* (yield* Guard).open({ workspace: world.workspace })
    const hidden = [`${shared}/answers/key`, `${world.workspace}/private/key`, `${world.state}/key`]
    expect((yield* session.run(["cat", `${shared}/open`, ...hidden])).stdout.text).toBe("open ")
    expect((yield* Effect.flip(session.readFile("private/key")))._tag).toBe("FileRefused")
    expect((yield* session.audit).refusals.map(({ target }) => target)).toEqual(hidden)
  }),
)

test(
  "a change of the forbidden paths opens a new sandbox at the next user message, and nothing else does",
  inWorld(function* (world) {
    writeTree(world.workspace, { key: CANARY })
    const session = yield* (yield* Guard).open({ workspace: world.workspace })
    const seenAfter = (origin) =>
      Effect.zipRight(session.message(origin), session.run(["cat", "key", "/tmp/note"])).pipe(
        Effect.map(({ stdout }) => stdout.text),
      )
    yield* session.writeFile("/tmp/note", "!")
    expect(yield* seenAfter("user")).toBe(`${CANARY}!`)
    yield* (yield* Settings).update({ forbiddenPaths: [join(world.workspace, "key")] })
    expect([yield* seenAfter("host"), yield* seenAfter("user"), session.hiddenPaths()]).toEqual([
      `${CANARY}!`,
      "",
      ["key"],
    ])
    yield* (yield* Settings).reset(["forbiddenPaths"])
    expect(yield* seenAfter("user")).toBe(CANARY)
  }),
)

test(
  "tools are refused by name and by their paths",
  inWorld(function* (world) {
    const settings = yield* Settings
    const session = yield* (yield* Guard).open({ workspace: world.workspace })
    const allowed = (tool: string, args?: unknown) =>
      Effect.map(session.checkTool(tool, args), (verdict) => verdict.allowed)

    for (const tool of ["web_search", "Subagent", "mcp__server__tool", "run_code", "schedule_create"])
      expect(yield* allowed(tool), tool).toBe(false)
    expect(yield* allowed("read", { file_path: "new/file" })).toBe(true)
    expect(yield* allowed("bash", null)).toBe(true)
    expect(yield* allowed("read", { file_path: world.canary })).toBe(false)
    expect(yield* allowed("ops_read_files", { files: [{ path: "a" }, { path: "../sibling" }] })).toBe(false)
    expect(yield* allowed("ops_batch", { root: "a/b", operations: [{ path: "../c" }] })).toBe(true)
    expect(yield* allowed("ops_batch", { root: "a", operations: [{ path: "c", to: "../../out" }] })).toBe(
      false,
    )

    expect(yield* allowed("my_tool")).toBe(true)
    yield* settings.update({ unknownTools: "deny", toolBlacklist: ["gr*p"] })
    expect([yield* allowed("my_tool"), yield* allowed("grep"), yield* allowed("glob")]).toEqual([
      false,
      false,
      true,
    ])

    const { refusals } = yield* session.audit
    expect(refusals).toContainEqual({
      session: session.id,
      time: expect.any(String),
      kind: "tool",
      access: "call",
      target: "web_search",
      by: "agent",
      count: 1,
    })
    expect(refusals).toContainEqual(
      expect.objectContaining({
        kind: "path",
        access: "write",
        target: join(world.root, "out"),
        by: "ops_batch",
      }),
    )
  }),
)
