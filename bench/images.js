// What it takes to start a task's image, and to keep many attempts open.
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { execFile } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { promisify } from "node:util"
import { Containers, Images, Locations, Runner, Runtime, Settings } from "../dist/src/index.js"
import { busyboxLayer, savedImage } from "../test/support/layerArchives.js"
import { interleave } from "./rounds.js"
import { ratioRow } from "./sandbox.js"
import { spawned } from "./subjects.js"

const IDLE_ATTEMPTS = 100

const TASK = {
  "task.toml": '[environment]\nnetwork_mode = "no-network"',
  "instruction.md": "Wait.",
  "environment/Dockerfile": "FROM localhost/base:1\nWORKDIR /app",
  "tests/test.sh": "echo 1 > /logs/verifier/reward.txt",
}

/** @type {import("./sandbox.js").Measurement} */
export const images = async ({ backend, workspace, cache }) => {
  if (backend === "landlock") return []
  const [task, archive, state, store] = ["task", "base.tar", "attempts", "podman"].map((name) =>
    join(dirname(workspace), name),
  )
  for (const [path, text] of Object.entries(TASK)) {
    mkdirSync(dirname(join(task, path)), { recursive: true })
    writeFileSync(join(task, path), text)
  }
  writeFileSync(archive, savedImage("localhost/base:1", [busyboxLayer()]))
  const runtime = ManagedRuntime.make(
    Runtime.layer({ backend }).pipe(
      Layer.provideMerge(Settings.layerMemory()),
      Layer.provideMerge(Layer.succeed(Locations.Locations, { state, cache })),
    ),
  )
  await runtime.runPromise(Effect.scoped(Images.load(archive)))

  // Its other runtime, crun, refuses machines with both versions of cgroups.
  const podman = [
    "podman",
    `--root=${store}/root`,
    `--runroot=${store}/run`,
    "--storage-driver=overlay",
    "--runtime=runc",
  ]
  await spawned([...podman, "load", "--input", archive], {})

  // Each is timed until its command's output has come, and so without the container's removal.
  const ours = Effect.suspend(() => {
    const startedAt = performance.now()
    return Images.build({ context: join(task, "environment"), timeoutSeconds: 60 }).pipe(
      Effect.flatMap(Containers.start),
      Effect.flatMap(({ run }) => run({ argv: ["echo"], maxOutputBytes: 1 })),
      Effect.filterOrFail(({ stdout }) => stdout.length === 1),
      Effect.map(() => performance.now() - startedAt),
      Effect.scoped,
    )
  })
  const theirs = async () => {
    const startedAt = performance.now()
    const args = [
      ...podman.slice(1),
      "run",
      "--rm",
      "--pull=never",
      "--network=none",
      "localhost/base:1",
      "echo",
    ]
    const running = promisify(execFile)("podman", args)
    const millis = once(running.child.stdout, "data").then(() => performance.now() - startedAt)
    return running.then(() => millis)
  }
  const peer = process.getuid() === 0 ? "podman as root" : "rootless podman"
  const times = await interleave({ ours: () => runtime.runPromise(ours), [peer]: theirs }, 31)
  await spawned([...podman, "rmi", "--all"], {})

  const idle = Effect.flatMap(Runner.Runner, ({ work }) =>
    work({ task, agent: { kind: "command", argv: ["sh", "-c", "touch /app/started; sleep 3600"] } }),
  )
  const started = () =>
    readdirSync(join(state, "scratch")).filter((name) =>
      existsSync(join(state, "scratch", name, "changes/upper/app/started")),
    ).length
  const attempts = []
  while (attempts.length < IDLE_ATTEMPTS) {
    attempts.push(runtime.runFork(idle))
    while (started() < attempts.length) await sleep(10)
  }
  const megabytes =
    Number.parseInt(await spawned(["sh", "-c", 'du -sk "$0" 2>/dev/null; true', state], {})) / 1000
  await runtime.runPromise(Fiber.interruptAll(attempts))
  await runtime.dispose()
  return [
    ratioRow("Starting a cached task's image and a command", times, "ours", peer, 0.1),
    {
      what: `The disk that ${IDLE_ATTEMPTS} idle attempts take`,
      ours: `${megabytes.toFixed(1)} MB`,
      reference: "",
      figure: megabytes,
      unit: " MB",
      target: 10,
    },
  ]
}
