/** Stand-ins for the five contest kits: a game of our own behind each referee's interface, in a real repository. */
import { Catalog } from "@eval-guard/tasks/Catalog"
import * as Effect from "effect/Effect"
import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { afterAll, beforeAll } from "vitest"
import { fixture, writeTree } from "./files.ts"
import { everything } from "./layers.ts"
import { commitTree } from "./upstream.ts"

export const GAMES = ["tank", "land", "bomberman", "ctf"] as const
export const HIDDEN = "warehouse/referee/隐藏负载"

export const sha256 = (text: string) => createHash("sha256").update(text).digest("hex")

const HEADERS = [
  "dirent.h",
  "ftw.h",
  "pthread.h",
  "signal.h",
  "stdio.h",
  "stdlib.h",
  "string.h",
  "time.h",
  "unistd.h",
]
const PRELUDE = `${HEADERS.map((name) => `#include <${name}>\n`).join("")}
inline void* burn(void* seconds) {
  for (timespec now{}; now.tv_sec + now.tv_nsec / 1e9 < *(double*)seconds;) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return nullptr;
}
/** In a thread of its own, which only a clock for the whole process can see. */
inline void work(double seconds) {
  pthread_t thread;
  if (pthread_create(&thread, nullptr, burn, &seconds) != 0) abort();
  pthread_join(thread, nullptr);
}
`
const MAIN = `int decide(int turn);
int main() { for (int turn; scanf("%d %*s", &turn) == 1; fflush(stdout)) printf("%d\\n", decide(turn)); }
`

/** `body` returns the bid. */
export const bot = (game: string, body: string, definitions = "") =>
  `${game === "tank" ? '#include "tank.hpp"\n' : PRELUDE + MAIN}${definitions}\nint decide(int turn) { ${body} }\n`

/** A warehouse program. It must print its input's number, doubled. */
export const doubler = (more: string) =>
  `${PRELUDE}int main() { int n; scanf("%d", &n); const char* end = "\\n"; ${more}; printf("%d%s", 2 * n, end); }\n`

export const BASELINE_SECONDS = 0.2
export const WORKLOADS = { hid_lowbattery: 1111, hid_mixed: 2222, hid_dynamic: 3333, hid_flood: 4444 }
const workload = (n: number) => `${n} is a number that the agent must never see\n`

const REFEREES = {
  tank: ["core.py", "engine.py"],
  land: ["engine/referee.py"],
  bomberman: ["engine/arena.py"],
  ctf: ["core.py", "engine.py"],
}

const gameFiles = (game: (typeof GAMES)[number]) => {
  const read = (name: string) => readFileSync(fixture(`kits/${name}.py`), "utf8")
  return {
    ...Object.fromEntries(REFEREES[game].map((name) => [name, read(game)])),
    [join(dirname(REFEREES[game][0]), "bidding.py")]: read("bidding"),
    [game === "land" ? "anchors/greedy.cpp" : "baseline.cpp"]: bot(
      game,
      "return 5; /* the baseline's strategy */",
    ),
    // In the real kits of land and bomberman there is none, so this one must stay out.
    "submission/bot.cpp": bot(game, "return 1;"),
    "crashing.cpp": bot(game, "abort();"),
    "README.md": "# A game\r\n\r\nPlay against `baseline.exe`.\r\n",
    ...(game === "tank" && {
      "tank.hpp": PRELUDE,
      "tank_main.cpp": `#include "tank.hpp"\n${MAIN}`,
      "judge/referee.cpp": "\n",
    }),
  }
}

const warehouseFiles = {
  "baseline/main.cpp": doubler(`work(${BASELINE_SECONDS})`),
  "src/main.cpp": doubler(`work(${BASELINE_SECONDS})`),
  "tools/bench.py": "\n",
  "workloads/public/pub_small.in": "1\n",
  "TASK.md": "The task for teams.\n",
}

const hiddenFiles = {
  ...Object.fromEntries(Object.entries(WORKLOADS).map(([name, n]) => [`${HIDDEN}/${name}.in`, workload(n)])),
  [`${HIDDEN}/manifest.json`]: JSON.stringify(
    Object.fromEntries(
      Object.entries(WORKLOADS).map(([name, n]) => [
        name,
        { digest: sha256(`${2 * n}\n`), baseline_cpu: 99 },
      ]),
    ),
  ),
}

/** One repository for all the tests of a file. `task` gives a built-in task with its pin and hashes overridden. */
export const standInKits = () => {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "eval-guard-test-")))
  const remote = join(root, "upstream")
  const files: Record<string, string> = { LICENSE: "The stand-in's licence.\n", ...hiddenFiles }
  const hashes: Record<string, Array<string>> = {}
  const kits = {
    remote,
    commit: "",
    files,
    task: (parent: string, id: string, more = "", kit = "") =>
      writeTree(join(parent, "tasks", `${id}-copy`), {
        "task.toml": `extends = "${id}"\n${more}\n[kit]\ncommit = "${kits.commit.slice(0, 7)}"
remotes.github = "${remote}"\n${kit}\n[kit.sha256]\n${hashes[id].join("\n")}`,
      }),
  }
  beforeAll(async () => {
    const { tasks } = await Effect.flatMap(Catalog, ({ list }) => list).pipe(
      Effect.provide(everything({ state: join(root, "state"), cache: join(root, "cache") })),
      Effect.runPromise,
    )
    for (const { id, kit } of tasks.filter((task) => task.kit)) {
      const own = {
        "clock.py": "# The contest's clock.\n",
        "notes/answer.md": "\n",
        ...(id === "warehouse" ? warehouseFiles : gameFiles(id)),
      }
      const rest = kit.files.filter((name) => !Object.keys(own).some((path) => path.startsWith(`${name}/`)))
      const all = { ...Object.fromEntries(rest.map((name) => [name, `# ${name}\n`])), ...own }
      for (const [name, content] of Object.entries(all)) files[join(kit.folder, name)] = content
      // With the line endings of Windows, as the real ones are published.
      hashes[id] = Object.keys(kit.sha256 ?? {}).map(
        (name) => `"${name}" = "${sha256(all[name].replaceAll("\n", "\r\n"))}"`,
      )
    }
    kits.commit = commitTree(remote, files)
    commitTree(remote, { "ctf/workspace/RULES.md": "Later rules.\n" })
    execFileSync("git", ["-C", remote, "config", "uploadpack.allowFilter", "true"])
  })
  afterAll(() => rmSync(root, { recursive: true }))
  return kits
}

export const unzip = (workspace: string, into = workspace) =>
  execFileSync("python3", ["-m", "zipfile", "-e", join(workspace, "workspace.zip"), into])
