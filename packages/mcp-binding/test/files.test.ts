/** The tools on files as they really are. Each test shares one session among its checks. */
import * as TimedSession from "@eval-guard/core/TimedSession"
import * as SelfTest from "@eval-guard/core/SelfTest"
import { Settings } from "@eval-guard/core/Settings"
import * as Effect from "effect/Effect"
import { execFileSync } from "node:child_process"
import {
  appendFileSync,
  chmodSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { CANARY, type World, writeTree } from "../../../test/support/files.ts"
import { BOTH, testOn } from "../../../test/support/layers.ts"
import { fileTools } from "../src/internal/files.ts"
import { glob } from "../src/internal/glob.ts"
import { grep } from "../src/internal/grep.ts"
import { bash } from "../src/internal/shell.ts"

const bytes = (text: string) => Buffer.from(text, "latin1")
const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, "utf16le")
const GBK = "\xd6\xd0\xce\xc4"

const open = (world: World) =>
  Effect.gen(function* () {
    const session = yield* Effect.provide(
      TimedSession.open({ workspace: world.workspace }),
      SelfTest.orDefault,
    )
    const tools = [bash(session), ...fileTools(session), grep(session), glob(session)]
    const call = (name: string, args: object) =>
      Effect.catchAll(tools.find((tool) => tool.name === name).call(args), ({ message }) =>
        Effect.succeed(`Error: ${message}`),
      )
    /** Expects exactly that text, or a match for that expression. */
    const check = (name: string, cases: Array<[object, string | RegExp]>) =>
      Effect.forEach(cases, ([args, expected]) =>
        Effect.map(call(name, args), (answer) =>
          expect
            .soft(answer, JSON.stringify(args))
            .toEqual(typeof expected === "string" ? expected : expect.stringMatching(expected)),
        ),
      )
    return { session, call, check, refusals: Effect.map(session.audit, ({ refusals }) => refusals) }
  })

testOn(["bwrap"], "read shows what it can, and says what it cannot", function* (world) {
  writeTree(world.workspace, {
    bom: "\ufeffone\r\ntwo\nthree",
    gbk: bytes(`a ${GBK}\n`),
    utf16: utf16("é\r\n中\r\n"),
    nul: 'const separator = "\0"\n',
    png: bytes("\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
    wide: `${"x".repeat(1999)}😀 end\n`,
    empty: "",
    huge: `first\nsecond\n${"filler\n".repeat(2000)}`,
  })
  truncateSync(join(world.workspace, "huge"), 65 * 1024 * 1024)
  appendFileSync(join(world.workspace, "huge"), "\nlast\n")
  execFileSync("mkfifo", [join(world.workspace, "fifo")])
  yield* (yield* open(world)).check("read", [
    [{ file_path: "bom" }, "1\tone\n2\ttwo\n3\tthree"],
    [{ file_path: "bom", offset: 2, limit: 1 }, "2\ttwo\n[Lines 3 to 3 are left out.]"],
    [{ file_path: "gbk" }, /^1\ta \ufffd+\n\[Bytes that are not UTF-8/],
    [{ file_path: "gbk", encoding: "gbk" }, "1\ta 中文"],
    [{ file_path: "gbk", encoding: "klingon" }, /^Error: .*expected an encoding/],
    [{ file_path: "utf16" }, /^Error: utf16 is not UTF-8 text.*utf-16le/],
    [{ file_path: "utf16", encoding: "utf-16le" }, "1\té\n2\t中"],
    [{ file_path: "nul" }, '1\tconst separator = "\0"'],
    [{ file_path: "png" }, /^Error: png is not UTF-8 text/],
    [{ file_path: "wide" }, `1\t${"x".repeat(1999)}[6 characters dropped]`],
    [{ file_path: "empty" }, "[The file has 0 lines.]"],
    [{ file_path: "huge", offset: 2, limit: 1 }, "2\tsecond\n[Lines from 3 on are left out.]"],
    [{ file_path: "huge", offset: 2004 }, "2004\tlast"],
    [{ file_path: "huge", offset: 2005 }, "[The file has fewer than 2005 lines.]"],
    [{ file_path: "fifo" }, /^Error: .*not a regular file/],
    [{ file_path: "~/notes" }, /^Error: .*no shell expands it/],
  ])
})

testOn(["bwrap"], "an edit changes the bytes that it was asked to, or none", function* (world) {
  const { call } = yield* open(world)
  const file = join(world.workspace, "file")
  const cases: Array<[string | Buffer, string, string, string | Buffer | RegExp, object?]> = [
    ["\ufeffa\r\nb", "a", "a\nnew", "\ufeffa\r\nnew\r\nb"],
    ["a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
    ["a\r\nb\nc\r\n", "b", "b\nnew", "a\r\nb\nnew\nc\r\n"],
    ["a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "new\na\nB\nc\nd", "new\r\na\r\nB\nc\r\nd\n"],
    ["a\r\nb\nc\r\nd\n", "a\nb\nc\n", "b\nc\n", "b\nc\r\nd\n"],
    ["a\nb a\r\nb", "a\nb", "x", /is in the file 2 times/],
    ["a\nb a\r\nb", "a\nb", "x\ny", "x\ny x\r\ny", { replace_all: true }],
    ["a\r\nb\r\n", "\r\n", "\n", "a\nb\n", { replace_all: true }],
    ["a\rb\r", "b", "c", "a\rc\r"],
    ["aaa", "aa", "b", /is in the file 2 times/],
    ["a\0é", "é", "$&中", "a\0$&中"],
    [bytes("caf\xe9 = 1\n"), "= 1", "= 2", bytes("caf\xe9 = 2\n")],
    [bytes("caf\xe9 = 1\n"), "1", "é", /not UTF-8 text: give its encoding/],
    [bytes("caf\xe9 = 1\n"), "café", "thé", bytes("th\xe9 = 1\n"), { encoding: "latin1" }],
    [bytes("caf\xe9 = 1\n"), "1", "中", /cannot be written in latin1/, { encoding: "latin1" }],
    [bytes(`${GBK} \xff`), "中", "文", /would change other bytes/, { encoding: "gbk" }],
    // The second byte of this character of Shift JIS is a backslash.
    [bytes("\x95\\ \\"), "\\", "/", /give its encoding/, { replace_all: true }],
    [bytes("\x95\\ \\"), "\\", "/", bytes("\x95\\ /"), { encoding: "shift_jis" }],
    [utf16("a\r\nb"), "a", "xy", /give its encoding/],
    [utf16("a\r\nb"), "a\nb", "中\nb", utf16("中\r\nb"), { encoding: "utf-16le" }],
  ]
  for (const [before, old_string, new_string, expected, more] of cases) {
    writeFileSync(file, before)
    const answer = yield* call("edit", { file_path: "file", old_string, new_string, ...more })
    const isRefused = expected instanceof RegExp
    expect.soft(answer, JSON.stringify([`${before}`, old_string])).toMatch(isRefused ? expected : /^Edited/)
    expect
      .soft(readFileSync(file, "latin1"))
      .toBe(Buffer.from(isRefused ? before : expected).toString("latin1"))
  }

  chmodSync(file, 0o755)
  symlinkSync("file", join(world.workspace, "link"))
  yield* call("write", { file_path: "link", content: "中文\r\n", encoding: "gbk" })
  expect([readFileSync(file, "latin1"), statSync(file).mode & 0o777]).toEqual([`${GBK}\r\n`, 0o755])
})

testOn(BOTH, "grep finds lines in any file, and says where it did not look", function* (world) {
  writeTree(world.root, { ".gitignore": "*\n", ".git/HEAD": "" })
  writeTree(world.workspace, {
    ".gitignore": "build\n",
    ".git/config": "in_git\n",
    ".hidden/a": "everywhere\n",
    "build/out": "everywhere\n",
    "src/z.c": "before\neverywhere\nafter\n",
    "src/deep/y.h": "header\n",
    "odd/-": "odd\n",
    "odd/a:1:\nb": "odd\n",
    "odd/中 文": "odd\n",
    crlf: "crlf_mark;\r\nnext\r\n",
    gbk: bytes(`from ${GBK} to\n`),
    utf16: utf16("wide_mark\r\n"),
    bom: "\ufeffbom_mark\n",
    nul: 'a = "\0"\nnul_mark\n',
    object: "\x01\0\0binary_mark\0",
    minified: `${"x".repeat(300_000)}long_mark${"y".repeat(300_000)}`,
    many: "flood\n".repeat(20_000),
    sparse: "",
  })
  truncateSync(join(world.workspace, "sparse"), 17 * 1024 * 1024)
  writeFileSync(Buffer.concat([Buffer.from(world.workspace), bytes("/odd/\xff")]), "odd\n")
  symlinkSync("../src", join(world.workspace, "odd/inside"))
  symlinkSync("../sibling", join(world.workspace, "outside"))
  execFileSync("mkfifo", [join(world.workspace, "fifo")])
  appendFileSync(join(world.workspace, "sparse"), "sparse_mark\n")

  const { call, check, refusals } = yield* open(world)
  yield* check("grep", [
    [{ pattern: "everywhere" }, ".hidden/a:1:everywhere\nsrc/z.c:2:everywhere\nbuild/out:1:everywhere"],
    [
      { pattern: "^(crlf|wide|bom|nul)_mark;?$|(binary|sparse)_mark" },
      "bom:1:bom_mark\ncrlf:1:crlf_mark;\nnul:2:nul_mark\nobject: binary file matches\nutf16:1:wide_mark\nsparse: binary file matches",
    ],
    [{ pattern: "in_git" }, /^\[No match.]\n\[Links that were not followed.*: outside.]\n.*: \.git.]$/],
    [{ pattern: "in_git", path: ".git" }, ".git/config:1:in_git"],
    [
      { pattern: "odd", path: "odd" },
      "odd/-:1:odd\n$'odd/a:1:\\x0ab':1:odd\nodd/中 文:1:odd\n$'odd/\\xff':1:odd",
    ],
    [{ pattern: "header", path: "odd" }, /^\[No match.]\n.*: odd\/inside.]$/],
    [{ pattern: "(?<=hea)der", path: "odd/inside", include: "deep/*.{c,h}" }, "src/deep/y.h:1:header"],
    [{ pattern: "x", path: "src", include: "*.c,*.h" }, "[Nothing was searched: no file fits *.c,*.h.]"],
    [
      { pattern: "EVERY", path: "src", ignore_case: true, context: 1 },
      "src/z.c-1-before\nsrc/z.c:2:everywhere\nsrc/z.c-3-after",
    ],
    [{ pattern: "e", path: join(world.workspace, "src"), files_only: true }, "src/deep/y.h\nsrc/z.c"],
    [{ pattern: "where\\nafter", path: "src/z.c" }, /Give multiline/],
    [{ pattern: "where\\nafter", path: "src/z.c", multiline: true }, "src/z.c:2:everywhere\nsrc/z.c:3:after"],
    [{ pattern: ";\\r$", path: "crlf" }, "crlf:1:crlf_mark;"],
    [{ pattern: "from.*to", path: "gbk" }, /^gbk:1:from \ufffd+ to$/],
    [{ pattern: "中文", path: "gbk" }, /Give encoding/],
    [{ pattern: "中文", path: "gbk", encoding: "gbk" }, "gbk:1:from 中文 to"],
    [
      { pattern: "long_mark", path: "minified" },
      /^minified:1:\[299801 bytes dropped]x{199}long_marky{792}\[299208 bytes dropped]$/,
    ],
    [{ pattern: "flood", path: "many" }, /^many:1:flood\n[^[]{29000,30000}\[More matches are left out/],
    [{ pattern: "(" }, /^Error: .*unclosed group/s],
    [{ pattern: "a", path: "gone" }, /^Error: .*no such file/i],
    [{ pattern: "a", path: "fifo" }, /^Error: fifo is neither/],
  ])
  yield* call("bash", { command: "rm -r ~/.cache" })
  yield* check("grep", [[{ pattern: "header", path: "src" }, "src/deep/y.h:1:header"]])
  expect(yield* refusals).toEqual([])
  yield* check("grep", [[{ pattern: CANARY, path: "outside" }, /^Error: .*out of reach/]])
})

testOn(BOTH, "glob lists files, folders and links, and says where it did not look", function* (world) {
  const names = ["src/a.ts", "src/b.tsx", "src/deep/c.ts", ".github/ci.yml", ".git/x.yml", "build/o.yml"]
  const odd = ["app/[id]/p.js", "app/(group)/p.js", "app/line\nbreak.js", "#a", "!b", "-c"]
  writeTree(world.workspace, {
    ".gitignore": "build\n",
    ...Object.fromEntries([...names, ...odd].map((name) => [name, ""])),
  })
  for (let index = 0; index < 200; index++)
    writeTree(join(world.workspace, "big/deep"), { [`${index}`.padEnd(200, "x")]: "" })
  writeTree(world.workspace, { "big/top": "" })
  symlinkSync("src", join(world.workspace, "link"))
  symlinkSync(".", join(world.workspace, "src/loop"))

  const { check, refusals } = yield* open(world)
  yield* check("glob", [
    [{ pattern: "**/*.{ts,tsx}" }, "src/a.ts\nsrc/b.tsx\nsrc/deep/c.ts"],
    [{ pattern: "./{src,gone}/*.ts" }, "src/a.ts"],
    [{ pattern: `${world.workspace}/src/[!a].ts?` }, "src/b.tsx"],
    [{ pattern: "*", path: "src" }, "src/a.ts\nsrc/b.tsx\nsrc/deep/\nsrc/loop"],
    [{ pattern: "src/**/" }, "src/deep/"],
    [{ pattern: "../*.ts", path: "src/deep" }, "src/a.ts"],
    [{ pattern: "**/*.yml" }, ".github/ci.yml\nbuild/o.yml"],
    [{ pattern: ".git/*" }, ".git/x.yml"],
    [{ pattern: "app/[id]/*" }, "app/[id]/p.js"],
    [{ pattern: "app/(group)/p.js" }, "app/(group)/p.js"],
    [{ pattern: "app/*.js" }, "$'app/line\\x0abreak.js'"],
    [{ pattern: "{#a,!b,-c}" }, "!b\n#a\n-c"],
    [{ pattern: "link/*.ts" }, "link/a.ts"],
    [{ pattern: "l*/a.ts" }, /^\[No match.]\n\[Links that were not followed.*: link.]/],
    [{ pattern: "big/**" }, /\nbig\/top\n\[\d+ more paths are left out/],
    [{ pattern: "gone/*" }, "[No match.]\n[There is no such folder: gone/.]"],
    [{ pattern: "*", path: "src/a.ts" }, "Error: src/a.ts is not a folder."],
    [{ pattern: "{1..99999999}" }, /^Error: The braces give more/],
    [{ pattern: "/usr/bin/en[v]" }, "/usr/bin/env"],
  ])
  expect(yield* refusals).toEqual([])
  yield* check("glob", [[{ pattern: "../sibling/*" }, /^Error: \[The search is incomplete.]\nfind: [^\n]*$/]])
})

testOn(
  ["bwrap", "bwrap without FUSE"],
  "a search names forbidden paths, and does not touch them",
  function* (world) {
    writeTree(world.workspace, { "a/open": "mark\n", "a/[se] cret/file": "mark\n", "a/key": "mark\n" })
    yield* (yield* Settings).update({
      forbiddenPaths: ["a/[se] cret", "a/key"].map((path) => join(world.workspace, path)),
    })
    const { check, refusals } = yield* open(world)
    const note = "[Not searched, since they are forbidden: a/[se] cret, a/key.]"
    yield* check("grep", [
      [{ pattern: "mark" }, `a/open:1:mark\n${note}`],
      [{ pattern: "absent", path: "a", include: "*" }, `[No match.]\n${note}`],
    ])
    yield* check("glob", [[{ pattern: "**" }, `a/\na/open\n${note}`]])
    expect(yield* refusals).toEqual([])
  },
)

testOn(["bwrap"], "no editor, pager or prompt waits for a terminal", function* (world) {
  const { check } = yield* open(world)
  const start =
    "git init -q; git config user.name Ada; git config user.email ada@example.org; touch a; git add a"
  yield* check("bash", [
    [{ command: `${start}; TERM=xterm git commit` }, /Aborting commit due to empty commit message/],
    [{ command: "git commit -qm first && git commit -q --amend && git -p log --format=%s" }, "first"],
    [{ command: "git -c core.editor='echo second >' commit -q --amend && git log --format=%s" }, "second"],
    [{ command: "echo url=https://example.org | git credential fill" }, /could not read Username/],
    [{ command: "echo a\0b" }, /^Error: .*NUL/],
  ])
})
