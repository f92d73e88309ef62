import { type ImageGrant, Policy } from "@eval-guard/core/Policy"
import * as Process from "@eval-guard/core/Process"
import { Sandbox, type SandboxUnavailable } from "@eval-guard/core/Sandbox"
import type { Materials } from "@eval-guard/tasks/Materials"
import { secrets, type Task } from "@eval-guard/tasks/Task"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { dirname, join } from "node:path"
import type { IsolatedCommand, Isolation } from "../Kind.ts"

export const MEBIBYTE = 1024 * 1024
const MAX_PROCESSES = 1024
const MAX_FILE_BYTES = 4096 * MEBIBYTE

export const isolationFor = (
  task: Task,
  { python }: Materials = {},
  image?: ImageGrant,
): Effect.Effect<Isolation, never, Policy | Sandbox> =>
  Effect.map(Effect.all([Policy, Sandbox]), ([policy, sandbox]) => {
    const memory = task.verifier.memoryMegabytes * MEBIBYTE
    const confine = ({ readOnly = [], writable = [], limits }: IsolatedCommand) =>
      Effect.flatMap(sandbox.capabilities, ({ residentMemory }) =>
        policy.confinement({
          readOnly: python === undefined ? readOnly : [...readOnly, python.environment],
          writable,
          image,
          searchPath:
            python === undefined ? [] : [join(python.environment, "bin"), dirname(python.executable)],
          ...secrets(task),
          // A grade must not depend on the user's language or time zone.
          env: { LC_ALL: "C.UTF-8", TZ: "UTC", ...task.verifier.env },
          limits: {
            ...(residentMemory ? { residentBytes: memory } : { memoryBytes: memory }),
            processes: MAX_PROCESSES,
            fileBytes: MAX_FILE_BYTES,
            temporaryBytes: MAX_FILE_BYTES,
            ...limits,
          },
        }),
      )
    const spawn: Isolation["spawn"] = (command) =>
      Effect.flatMap(confine(command), (confinement) => sandbox.isolated(confinement, command))
    const timeout = Duration.seconds(task.verifier.timeoutSeconds)
    return {
      spawn,
      executable: (command) =>
        Effect.flatMap(confine(command), (confinement) => sandbox.executable(confinement, command)),
      run: (command, options) =>
        Effect.scoped(
          Effect.flatMap(spawn(command), (process) => Process.collect(process, { timeout, ...options })),
        ),
    }
  })

/** What a tool says its version is inside a sandbox, or undefined if it does not run there. */
export const versionOf = (
  isolation: Isolation,
  tool: string,
): Effect.Effect<string | undefined, SandboxUnavailable> =>
  Effect.map(
    isolation.run({ argv: [tool, "--version"], cwd: "/tmp" }, { timeout: "30 seconds" }),
    ({ code, stdout }) => (code === 0 ? stdout.text.split("\n")[0] : undefined),
  )
