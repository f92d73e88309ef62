/** Adds the plugin to a profile of DSH, removes it, and starts DSH with it for one run. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Harness } from "eval-guard/Harness"
import { Locations, ownPackage } from "eval-guard/Locations"
import * as Paths from "eval-guard/Paths"
import * as Progress from "eval-guard/Progress"
import * as Storage from "eval-guard/Storage"
import { execFile } from "node:child_process"
import { createHash, randomBytes } from "node:crypto"
import { existsSync } from "node:fs"
import * as fs from "node:fs/promises"
import { homedir } from "node:os"
import { join } from "node:path"
import type { PluginConfig } from "./internal/config.ts"
import { pack, PACKAGE_NAME } from "./internal/pack.ts"
import { NODE_NEEDED, RUNNER_AWAITS_GUARD } from "./internal/versions.ts"

export class DshFailed extends Schema.TaggedError<DshFailed>()("DshFailed", { reason: Schema.String }) {
  override get message(): string {
    return this.reason
  }
}

export interface Installed {
  readonly profile: string
  /** The name to pass to `eval-guard config --profile` for this plugin's settings. */
  readonly settingsProfile: string
}

type Failure = DshFailed | Storage.StorageError

const discard = (path: string) =>
  Storage.attempt("remove", path, () => fs.rm(path, { recursive: true, force: true }))

const dshHome = (): string => Paths.absolute(process.env["DSH_HOME"]?.trim() || join(homedir(), ".dsh"))

const findDsh = (): Effect.Effect<ReadonlyArray<string>, DshFailed> => {
  const onPath = Paths.which("dsh", process.env["PATH"] ?? "")
  if (onPath !== undefined) return Effect.succeed([onPath])
  const checkout = process.env["DSH_CHECKOUT"]?.trim()
  if (!checkout)
    return new DshFailed({ reason: "dsh is not on PATH. Add it, or set DSH_CHECKOUT to a checkout of DSH." })
  const built = join(Paths.absolute(checkout), "apps", "cli", "lib", "bin.js")
  if (existsSync(built)) return Effect.succeed(["node", built])
  return existsSync(join(Paths.absolute(checkout), "apps", "cli"))
    ? Effect.succeed(["pnpm", "--dir", Paths.absolute(checkout), "dsh"])
    : new DshFailed({
        reason: `DSH_CHECKOUT is ${checkout}, which has no apps/cli and so is no checkout of DSH.`,
      })
}

const runDsh = ([program = "", ...args]: ReadonlyArray<string>): Effect.Effect<void, DshFailed> =>
  Effect.async((resume, signal) => {
    execFile(program, args, { signal }, (error, stdout, stderr) => {
      const said = `${stdout}${stderr}`.trim().split("\n").slice(-8).join("\n") || error?.message
      const reason = `DSH failed. It needs ${NODE_NEEDED}, and pnpm, on PATH. It said:\n${said}`
      resume(error === null ? Effect.void : new DshFailed({ reason }))
    })
  })

/** The command that manages a profile's plugins, and the folder for the tarball that pnpm goes on referring to. */
const locate = (profile: string) =>
  Effect.gen(function* () {
    if (!/^\w[\w.-]{0,90}$/.test(profile))
      return yield* new DshFailed({ reason: `"${profile}" is no name of a profile.` })
    const name = `${profile}-${createHash("sha256").update(dshHome()).digest("hex").slice(0, 8)}`
    return {
      plugins: [...(yield* findDsh()), "plugin", "--profile", profile],
      tarballs: join((yield* Locations).state, "plugins", name),
    }
  })

/** Installs or upgrades the plugin in a profile. A running DSH loads it at its next start. */
export const install = (profile: string): Effect.Effect<Installed, Failure> =>
  Effect.gen(function* () {
    const { plugins, tarballs } = yield* locate(profile)
    const settingsProfile = `dsh-${profile}`
    // The name is random, since pnpm would keep the old content for a name that it has seen.
    const tarball = join(tarballs, `${PACKAGE_NAME}-${randomBytes(4).toString("hex")}.tgz`)

    yield* Progress.step("Packing the plugin")
    yield* pack({ settingsProfile, hidden: [ownPackage.root] }, tarball)
    yield* Progress.step(`Adding it to DSH's profile ${profile}`)
    yield* Effect.tapError(runDsh([...plugins, "add", tarball]), () => discard(tarball))
    const all = yield* Storage.attempt("list", tarballs, () => fs.readdir(tarballs))
    yield* Effect.forEach(
      all.map((name) => join(tarballs, name)).filter((path) => path !== tarball),
      discard,
    )
    return { profile, settingsProfile }
  })

/** Removes the plugin from a profile. Its settings, jobs and runs stay. */
export const remove = (profile: string): Effect.Effect<void, Failure> =>
  Effect.gen(function* () {
    const { plugins, tarballs } = yield* locate(profile)
    yield* runDsh([...plugins, "remove", PACKAGE_NAME])
    yield* discard(tarballs)
  })

/** Headless DSH, with the user's keys and models. The plugin need not be installed, and no profile is changed. */
export const harness: Effect.Effect<Harness, DshFailed> = Effect.map(
  Effect.suspend(findDsh),
  (dsh): Harness => ({
    kind: "harness",
    name: "dsh",
    alwaysOpensSession: true,
    launch: ({ workspace, prompt, model, folder }) => {
      const config: PluginConfig = { profileFolder: join(dshHome(), "profiles", "headless") }
      const patch = [
        { id: PACKAGE_NAME, disabled: true },
        RUNNER_AWAITS_GUARD,
        {
          insert: [
            { id: `${PACKAGE_NAME}-run`, name: join(ownPackage.root, "dist", "dsh-plugin.js"), config },
          ],
        },
        ...(model === null
          ? []
          : [{ id: "agent-default-model", config: { provider: "deepseek-official", model } }]),
      ]
      const file = join(folder, "patch.yml")
      return Effect.as(
        Storage.attempt("write", file, () => fs.writeFile(file, JSON.stringify(patch))),
        {
          // A prompt that starts with a list must not be taken for a flag.
          argv: [...dsh, "--profile", "headless", "--patch", file, prompt.replace(/^-/, " -")],
          cwd: workspace,
        },
      )
    },
  }),
)
