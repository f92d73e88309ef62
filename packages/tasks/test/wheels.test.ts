import { Installer } from "@eval-guard/tasks/Installer"
import * as Effect from "effect/Effect"
import { strToU8, zipSync } from "fflate"
import { join, relative } from "node:path"
import { expect, onTestFinished, test, vi } from "vitest"
import { listTree, writeTree } from "../../../test/support/files.ts"
import { inWorld } from "../../../test/support/layers.ts"
import { chooseIndex } from "../src/internal/pip.ts"

const NAME = "tiny_dep-1.0-py3-none-any.whl"
const WHEEL = zipSync({
  "tiny_dep.py": strToU8("VALUE = 42\n"),
  "tiny_dep-1.0.dist-info/METADATA": strToU8("Metadata-Version: 2.1\nName: tiny-dep\nVersion: 1.0\n"),
  "tiny_dep-1.0.dist-info/WHEEL": strToU8("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
  "tiny_dep-1.0.dist-info/RECORD": strToU8(""),
})

const setVariables = (variables: Record<string, string>) => {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
}

test.for([
  ["flat", { [NAME]: WHEEL }],
  [
    "laid out as an index",
    { [`tiny-dep/${NAME}`]: WHEEL, "tiny-dep/index.html": `<a href="${NAME}">wheel</a>` },
  ],
])("packages are installed from a folder that is %s", ([, files]) =>
  inWorld(function* (world) {
    setVariables({ PIP_CONFIG_FILE: "/dev/null", PIP_EXTRA_INDEX_URL: "", PIP_FIND_LINKS: "" })
    const task = writeTree(join(world.root, "task"), {
      "task.toml": '[python]\nmin_version = "3.10"\npackage = "mine"\nrequirements = ["tiny-dep==1.0"]\n',
      "instruction.md": "Work.\n",
      "tests/test.sh": "",
    })
    const pipIndex = writeTree(join(world.root, "my wheels #1 100% 轮子"), files)
    yield* (yield* Installer).install({ task, workspace: world.workspace, sources: { pipIndex } })
    expect(listTree(world.workspace)).toContainEqual(expect.stringMatching(/site-packages\/tiny_dep.py$/))
  })(),
)

test(
  "a folder is the same however it is spelled",
  inWorld(function* ({ root }) {
    setVariables({ HOME: root })
    const folder = writeTree(join(root, "my wheels"), {})
    const url = `file://${root}/my%20wheels`
    for (const choice of [
      `${folder}/`,
      relative(".", folder),
      "~/my wheels",
      url,
      `FILE://localhost${folder}`,
    ])
      expect(yield* Effect.orDie(chooseIndex(choice)), choice).toBe(url)
  }),
)
