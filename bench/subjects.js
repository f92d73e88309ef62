// The things that are measured: a bare spawn, plain bubblewrap, sandbox-runtime, and our sessions.
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Scope from "effect/Scope"
import { spawn } from "node:child_process"
import { join } from "node:path"
import { Backends, Gateway, Guard, Locations, Settings } from "../dist/src/index.js"
import { root } from "../scripts/shell.js"

/**
 * Spawns with three pipes, and resolves with the output once they have closed.
 * @param {ReadonlyArray<string>} argv
 * @param {import("node:child_process").SpawnOptions} options
 * @returns {Promise<string>}
 */
export const spawned = ([program, ...args], options) =>
  new Promise((resolve, reject) => {
    const child = spawn(program, args, options).on("error", reject)
    let output = ""
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text))
    child.stdin.on("error", () => {}).end()
    child.on("close", (code) => (code === 0 ? resolve(output) : reject(new Error(`${program}: ${output}`))))
  })

/** @param {string} workspace */
export const plainBubblewrap = (workspace) => [
  ..."bwrap --unshare-all --die-with-parent --proc /proc --dev /dev --tmpfs /tmp".split(" "),
  ...["/usr", "/etc/alternatives", "/etc/ld.so.cache"].flatMap((path) => ["--ro-bind-try", path, path]),
  ...["bin", "lib", "lib64"].flatMap((name) => ["--symlink", `usr/${name}`, `/${name}`]),
  "--bind",
  workspace,
  workspace,
]

/** @param {string} workspace */
export const startSandboxRuntime = async (workspace) => {
  const entry = join(root, ".tools/peer/node_modules/@anthropic-ai/sandbox-runtime/dist/index.js")
  const { SandboxManager } = await import(entry)
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [workspace], denyWrite: [] },
  })
  return {
    /** @param {string} command */
    run: async (command) =>
      spawned([await SandboxManager.wrapWithSandbox(command)], { cwd: workspace, shell: true }),
    stop: () => SandboxManager.reset(),
  }
}

/**
 * A host with the audit on, whose self-test has passed.
 * @param {Backends.Name} backend
 * @param {{ workspace: string, state: string, cache: string, recorder?: string }} place
 */
export const startHost = async (backend, { workspace, recorder = "fuse", ...folders }) => {
  const runtime = ManagedRuntime.make(
    Layer.merge(Guard.layer, Gateway.layer).pipe(
      Layer.provideMerge(Backends.layer(backend)),
      Layer.provideMerge(Settings.layerMemory({ enabled: true, recorder })),
      Layer.provideMerge(Layer.succeed(Locations.Locations, folders)),
    ),
  )
  const open = async () => {
    const scope = Effect.runSync(Scope.make())
    const opening = Effect.flatMap(Guard.Guard, (guard) => guard.open({ workspace }))
    const session = await runtime.runPromise(Scope.extend(opening, scope))
    return {
      session,
      /** @param {ReadonlyArray<string>} argv */
      run: async (argv) => {
        const { code, stdout, stderr } = await runtime.runPromise(session.run(argv))
        if (code !== 0) throw new Error(`${argv[0]}: ${stderr.text}`)
        return stdout.text
      },
      close: () => runtime.runPromise(Scope.close(scope, Exit.void)),
    }
  }
  await (await open()).close()
  return { runtime, open }
}
