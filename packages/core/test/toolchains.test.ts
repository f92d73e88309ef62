import { join } from "node:path"
import { expect, test } from "vitest"
import { tempFolder, writeTree } from "../../../test/support/files.ts"
import { credentialsIn } from "../src/internal/system.ts"
import { findToolchains } from "../src/internal/toolchains.ts"

test("installations on the PATH are found by their marks, and neither a project nor cargo's home is one", () => {
  const root = writeTree(tempFolder(), {
    "cargo/bin/rustup": "",
    "rustup/settings.toml": 'default_toolchain = "stable"\n',
    "rustup/toolchains/nightly-x/lib/rustlib/a": "",
    "rustup/toolchains/stable-x/lib/rustlib/a": "",
    "jdk/lib/jrt-fs.jar": "",
    "maven/bin/m2.conf": "",
    "maven/conf/settings.xml": "<settings><password>canary</password></settings>",
    "project/lib/a.js": "",
  })
  const PATH = ["cargo", "jdk", "maven", "project"].map((name) => join(root, name, "bin")).join(":")
  const { prefixes } = findToolchains([], { PATH, RUSTUP_HOME: join(root, "rustup") }, [])
  expect(prefixes).toEqual(["rustup/toolchains/stable-x", "jdk", "maven"].map((name) => join(root, name)))
  expect(credentialsIn(prefixes).filter((path) => path.startsWith(root))).toEqual([
    join(root, "maven/conf/settings.xml"),
  ])
})
