import { execFileSync } from "node:child_process"
import { readdirSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { repository, tempFolder } from "../support/files.ts"
import { scaled } from "../support/stress.ts"

test("the launcher's parsers survive damaged messages under ASan and UBSan", () => {
  const cwd = tempFolder()
  for (const [name, target] of Object.entries({ up: "..", loop: "up/a", a: "/b", b: "a" }))
    symlinkSync(target, join(cwd, name))
  const sources = ["common", "launcher", "fuzz"].flatMap((folder) =>
    readdirSync(join(repository, "native", folder))
      .filter((name) => name.endsWith(".c") && name !== "main.c")
      .map((name) => join(repository, "native", folder, name)),
  )
  const flags =
    "-std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -g -pthread -fsanitize=address,undefined -fno-sanitize-recover=all"
  execFileSync("cc", [...flags.split(" "), ...sources, "-o", "fuzz"], { cwd })

  const lines = execFileSync("./fuzz", ["1", `${scaled(10_000, 1_000_000)}`], { cwd, encoding: "utf8" })
    .trim()
    .split("\n")
  // Damage that a parser always refused, or never noticed, would test little.
  expect(lines.filter((line) => !/^\w+ [1-9]\d* [1-9]\d*$/.test(line))).toEqual([])
  expect(lines).toHaveLength(12)
})
