import { Installer } from "@eval-guard/tasks/Installer"
import { strToU8, zipSync } from "fflate"
import { basename, join, relative } from "node:path"
import { expect, onTestFinished, test, vi } from "vitest"
import { listTree, writeTree } from "../../../test/support/files.ts"
import { inWorld } from "../../../test/support/layers.ts"
import { chooseIndex } from "../src/internal/pip.ts"

const wheel = (name: string) =>
  zipSync({
    [`${name}.py`]: strToU8(""),
    [`${name}-1.0.dist-info/METADATA`]: strToU8(`Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0\n`),
    [`${name}-1.0.dist-info/WHEEL`]: strToU8(
      "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    ),
    [`${name}-1.0.dist-info/RECORD`]: strToU8(""),
  })

test(
  "packages are installed from a folder in either layout, however its path is spelled",
  inWorld(function* ({ root, workspace }) {
    onTestFinished(() => void vi.unstubAllEnvs())
    vi.stubEnv("PIP_CONFIG_FILE", "/dev/null")
      .stubEnv("PIP_EXTRA_INDEX_URL", "")
      .stubEnv("PIP_FIND_LINKS", "")
    const task = writeTree(join(root, "task"), {
      "task.toml":
        '[python]\nmin_version = "3.10"\npackage = "mine"\nrequirements = ["flat==1.0", "indexed==1.0"]\n',
      "instruction.md": "Work.\n",
      "tests/test.sh": "",
    })
    const pipIndex = writeTree(join(root, "my wheels #1 100% 轮子"), {
      "flat-1.0-py3-none-any.whl": wheel("flat"),
      "indexed/indexed-1.0-py3-none-any.whl": wheel("indexed"),
      "indexed/index.html": '<a href="indexed-1.0-py3-none-any.whl">wheel</a>',
    })
    yield* (yield* Installer).install({ task, workspace, sources: { pipIndex } })
    expect(listTree(workspace).map((path) => basename(path))).toEqual(
      expect.arrayContaining(["flat.py", "indexed.py"]),
    )

    vi.stubEnv("HOME", root)
    const [folder, url] = [writeTree(join(root, "my wheels"), {}), `file://${root}/my%20wheels`]
    for (const choice of [
      `${folder}/`,
      relative(".", folder),
      "~/my wheels",
      url,
      `FILE://localhost${folder}`,
    ])
      expect(yield* chooseIndex(choice), choice).toBe(url)
  }),
)
