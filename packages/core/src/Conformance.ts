/** The checks that a backend must pass. They need bash and coreutils, and no test runner. */
import * as Effect from "effect/Effect"
import { files } from "./internal/conformance/files.ts"
import { network } from "./internal/conformance/network.ts"
import { processes } from "./internal/conformance/processes.ts"
import { type CheckError, makeScene } from "./internal/conformance/scene.ts"
import type { Policy } from "./Policy.ts"
import type { Backend } from "./Sandbox.ts"

export { Breach, type CheckError } from "./internal/conformance/scene.ts"

export interface Check {
  readonly name: string
  /** Whether `eval-guard doctor` runs this check. */
  readonly isQuick: boolean
  /** Gives `notDeclared` if the check needs a capability that the backend does not declare. */
  readonly run: (backend: Backend) => Effect.Effect<"passed" | "notDeclared", CheckError, Policy>
}

export const checks: ReadonlyArray<Check> = [...files, ...network, ...processes].map(
  ({ name, isQuick = false, needs, run }): Check => ({
    name,
    isQuick,
    run: (backend) =>
      Effect.gen(function* () {
        if (needs !== undefined && !needs(yield* backend.capabilities)) return "notDeclared"
        yield* run(yield* makeScene(backend))
        return "passed"
      }).pipe(Effect.scoped),
  }),
)
