// Usage: npm run bench -- [--backend NAME] [--recorder NAME] [MEASUREMENT]...
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs"
import { availableParallelism, cpus, release, tmpdir } from "node:os"
import { join } from "node:path"
import { parseArgs } from "node:util"
import { Backends } from "../dist/src/index.js"
import { fail } from "../scripts/shell.js"
import { batches } from "./batches.js"
import { gateway } from "./gateway.js"
import { images } from "./images.js"
import { flood, snapshot } from "./runs.js"
import * as Sandbox from "./sandbox.js"
import { soak } from "./soak.js"
import { startHost } from "./subjects.js"

// It slows every start of Node, and so would flatter us.
delete process.env.NODE_EXTRA_CA_CERTS

const { values, positionals } = parseArgs({
  options: {
    backend: { type: "string", default: Backends.NAMES[0] },
    recorder: { type: "string", default: "fuse" },
  },
  allowPositionals: true,
})
const measurements = { ...Sandbox.measurements, snapshot, flood, gateway, images, batches, soak }
const names = Object.keys(measurements)
if (!Backends.NAMES.includes(values.backend)) fail(`The backends are: ${Backends.NAMES.join(", ")}.`)
if (positionals.some((name) => !names.includes(name))) fail(`The measurements are: ${names.join(", ")}.`)

const folder = realpathSync(mkdtempSync(join(tmpdir(), "eval-guard-bench-")))
const place = { workspace: join(folder, "ws"), state: join(folder, "state"), cache: join(folder, "cache") }
mkdirSync(place.workspace)

console.log(
  `${values.backend}, ${availableParallelism()} x ${cpus()[0].model}, Linux ${release()}, Node ${process.version}\n`,
)
console.log("| Measurement | Ours | Compared with | Figure | Target |\n| --- | --- | --- | --- | --- |")
try {
  const host = await startHost(values.backend, { ...place, recorder: values.recorder })
  for (const name of positionals.length > 0 ? positionals : names.filter((each) => each !== "soak")) {
    for (const { what, ours, reference, figure, unit, target } of await measurements[name]({
      host,
      ...values,
      ...place,
    })) {
      const verdict = figure <= target ? "" : ", missed"
      console.log(
        `| ${what} | ${ours} | ${reference} | ${Number(figure.toFixed(2))}${unit} | ${target}${unit}${verdict} |`,
      )
    }
  }
  await host.runtime.dispose()
} finally {
  rmSync(folder, { recursive: true, force: true })
}
