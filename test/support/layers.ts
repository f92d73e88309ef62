import { type Folders, Locations } from "@eval-guard/base/Locations"
import * as Guard from "@eval-guard/core/Guard"
import { Sandbox } from "@eval-guard/core/Sandbox"
import * as Settings from "@eval-guard/core/Settings"
import * as Evaluator from "@eval-guard/evaluators/Evaluator"
import * as JobHandler from "@eval-guard/runs/JobHandler"
import * as Jobs from "@eval-guard/runs/Jobs"
import * as Runner from "@eval-guard/runs/Runner"
import * as Validator from "@eval-guard/runs/Validator"
import * as Bubblewrap from "@eval-guard/sandbox-bwrap/Bubblewrap"
import * as Landlock from "@eval-guard/sandbox-landlock/Landlock"
import * as Catalog from "@eval-guard/tasks/Catalog"
import * as Installer from "@eval-guard/tasks/Installer"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { test } from "vitest"
import { makeWorld, type World } from "./files.ts"

/** Each backend as this kernel runs it, and as others would: without FUSE, Ubuntu 24.04's and the first Landlock. */
export const SANDBOXES = {
  bwrap: Bubblewrap.make(),
  "bwrap without FUSE": Bubblewrap.make({ recorder: "seccomp" }),
  landlock: Landlock.make(),
  "landlock 4": Landlock.make({ maxAbi: 4 }),
  "landlock 1": Landlock.make({ maxAbi: 1 }),
}
export type SandboxName = keyof typeof SANDBOXES

export const worldOn = (sandbox: SandboxName) => () => ({ ...makeWorld(), sandbox })

/** Every service on a real backend, with the master switch on and the given state and cache folders. */
export const everything = (
  { state, cache, sandbox = "bwrap" }: Folders & { sandbox?: SandboxName },
  settings: Settings.Changes = {},
) =>
  Layer.mergeAll(
    Layer.provide(Jobs.layer, JobHandler.layer),
    Guard.layer,
    Catalog.layer,
    Installer.layer,
    Evaluator.layer,
    Runner.layer,
    Validator.layer,
  ).pipe(
    Layer.provideMerge(
      Layer.merge(
        Layer.effect(Sandbox, SANDBOXES[sandbox]),
        Settings.layerMemory({ enabled: true, ...settings }),
      ),
    ),
    Layer.provideMerge(Layer.succeed(Locations, { state, cache })),
  )

export type Everything = Layer.Layer.Success<ReturnType<typeof everything>>

/** Turns a generator into a test body that runs with every service, in a world of its own, on the real clock. */
export const inWorld =
  (body: (world: World) => Effect.fn.Return<void, unknown, Everything | Scope.Scope>, create = makeWorld) =>
  () => {
    const world = create()
    return Effect.gen(() => body(world)).pipe(
      Effect.scoped,
      Effect.provide(everything(world)),
      Effect.runPromise,
    )
  }

/** The same test on each of these sandboxes. */
export const testOn = (sandboxes: Array<SandboxName>, name: string, body: Parameters<typeof inWorld>[0]) =>
  test.for(sandboxes)(`%s: ${name}`, (sandbox) => inWorld(body, worldOn(sandbox))())

export const BOTH: Array<SandboxName> = ["bwrap", "landlock"]
