/** Every service, composed once: the user's plugins first, then the caller's own services, then the defaults. */
import * as Executor from "@eval-guard/batches/Executor"
import * as SelfTest from "@eval-guard/core/SelfTest"
import type { Settings } from "@eval-guard/core/Settings"
import * as Evaluator from "@eval-guard/evaluators/Evaluator"
import * as Gateway from "@eval-guard/gateway/Gateway"
import * as JobHandler from "@eval-guard/runs/JobHandler"
import * as Jobs from "@eval-guard/runs/Jobs"
import * as Runner from "@eval-guard/runs/Runner"
import * as Validator from "@eval-guard/runs/Validator"
import * as Catalog from "@eval-guard/tasks/Catalog"
import * as Installer from "@eval-guard/tasks/Installer"
import * as Layer from "effect/Layer"
import * as GuardRuntime from "./GuardRuntime.ts"

/** The services that are built on the guard: catalog, installer, evaluator, gateway, runs, jobs and batches. */
export const defaults = Layer.merge(
  Layer.provide(Jobs.orDefault, JobHandler.orDefault),
  Executor.orDefault,
).pipe(
  Layer.provideMerge(Layer.merge(Runner.orDefault, Validator.orDefault)),
  Layer.provideMerge(Layer.mergeAll(Evaluator.orDefault, Gateway.orDefault, Installer.orDefault)),
  Layer.provideMerge(Layer.merge(Catalog.orDefault, SelfTest.orDefault)),
)

export type Services =
  Layer.Layer.Success<typeof defaults> | Layer.Layer.Success<ReturnType<typeof GuardRuntime.layer>>

export const layer = (
  options?: GuardRuntime.Options,
): Layer.Layer<Services, GuardRuntime.RuntimeError, Settings> =>
  Layer.provideMerge(defaults, GuardRuntime.layer(options))
