/** The files of a pinned commit, in the cache. No history is kept, so none can reach a workspace. */
import * as Cache from "@eval-guard/base/Cache"
import {
  environmentWithProxy,
  type Finished,
  type HostCommand,
  runOnHost,
} from "@eval-guard/base/HostCommand"
import { Locations } from "@eval-guard/base/Locations"
import { redact } from "@eval-guard/base/Passwords"
import * as Paths from "@eval-guard/base/Paths"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import { SourceError } from "../SourceError.ts"
import { say } from "./phrases.ts"
import * as Proxy from "./proxy.ts"

export interface Road {
  readonly url: string
  readonly proxy: string
  readonly stallSeconds: number
  /** The names of the task's other remotes. */
  readonly alternatives: ReadonlyArray<string>
}

type Remotes = Readonly<Record<string, string>>

/** `choice` is a name among `remotes`, a URL, the path of a repository, or empty for the first remote. */
export const chooseRemote = (
  remotes: Remotes,
  choice: string,
  taskFolder: string,
): Effect.Effect<Pick<Road, "url" | "alternatives">, SourceError> => {
  const names = Object.keys(remotes)
  const name = choice === "" ? names[0] : names.find((known) => known.toLowerCase() === choice.toLowerCase())
  const alternatives = names.filter((other) => other !== name)
  const url = name === undefined ? choice : (remotes[name] ?? "")
  if (/^[^/]+:/.test(url)) return Effect.succeed({ url, alternatives })
  if (name !== undefined) return Effect.succeed({ url: resolve(taskFolder, url), alternatives })
  if (existsSync(Paths.absolute(url))) return Effect.succeed({ url: Paths.absolute(url), alternatives })
  return SourceError.of(say.unknownRemote({ choice }), say.knownRemotes({ names }))
}

/** An older git ignores the configuration in the environment, and then knows no remote. */
const OLDEST_GIT = "2.31"

export const findGit: Effect.Effect<string, SourceError> = Effect.gen(function* () {
  const git = Paths.which("git", process.env["PATH"] ?? "")
  if (git === undefined) return yield* SourceError.of(say.gitMissing, say.installGit)
  const { lines } = yield* runOnHost({ argv: [git, "--version"], env: process.env, quiet: true })
  const version = /\d+(\.\d+)+/.exec(lines.join(" "))?.[0] ?? OLDEST_GIT
  if (version.localeCompare(OLDEST_GIT, "en", { numeric: true }) >= 0) return git
  return yield* SourceError.of(say.gitTooOld({ git, version }), say.upgradeGit({ oldest: OLDEST_GIT }))
})

// Other GIT_* variables are dropped: a hook or a parent git may have aimed them at another repository.
const isAboutTransport = (name: string): boolean =>
  !name.startsWith("GIT_") || /^GIT_(SSL|SSH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))/.test(name)

/** The configuration travels in the environment, where other users cannot read a password. */
const environment = (proxy: string, config: Readonly<Record<string, string>>): NodeJS.ProcessEnv => ({
  ...Object.fromEntries(
    Object.entries(environmentWithProxy(proxy)).filter(([name]) => isAboutTransport(name)),
  ),
  ...Object.fromEntries(
    Object.entries(config).flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ),
  GIT_CONFIG_COUNT: `${Object.keys(config).length}`,
  // Nobody is there to type a password.
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
})

const causeOf = ({ stalled, lines }: Finished, commit: string, road: Road): Phrase => {
  const all = lines.join("\n")
  if (stalled) return say.remoteSilent({ seconds: road.stallSeconds })
  if (/could not read (Username|Password)|Authentication failed|Permission denied \(/.test(all))
    return say.remotePrivate
  if (/not our ref|unadvertised object|couldn't find remote ref|no such remote ref/.test(all))
    return say.commitMissing({ commit: commit.slice(0, 12) })
  return say.fetchFailed({
    output: lines.find((line) => /^(fatal|error):/.test(line)) ?? lines.at(-1) ?? "-",
  })
}

const blameRemote = (
  { url, proxy, alternatives }: Road,
  cause: Phrase,
): Effect.Effect<never, SourceError> => {
  const flags = alternatives.map((name) => `--remote ${name}, or `).join("")
  const another = say.tryAnotherRemote({ flags })
  const reason = say.remoteFailed({ url: redact(url), cause })
  if (!url.startsWith("http")) return SourceError.of(reason, another)
  const road = proxy === "" ? say.mayNeedGitProxy : say.proxyWas({ proxy: redact(proxy) })
  return Proxy.blame(
    SourceError.of(reason, say.twoCures({ first: another, second: road })),
    proxy,
    say.checkGitProxy,
  )
}

const mustSucceed = (command: Effect.Effect<Finished>): Effect.Effect<void, SourceError> =>
  Effect.flatMap(command, ({ succeeded, lines }) =>
    succeeded ? Effect.void : SourceError.of(say.gitFailed({ output: lines.at(-1) ?? "-" }), say.checkSpace),
  )

/** An empty repository that lives as long as the scope. Git checks every object against its id as it arrives. */
const openStore = (commit: string, road: Road) =>
  Effect.gen(function* () {
    // Git obeys the configuration of a repository on this machine, and these folders hold other people's files.
    const place = road.url
      .replace(/^file:\/\/[^/]*/i, "")
      .replaceAll(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)))
    const ours = Object.values(yield* Locations).map((folder: string) => Paths.real(folder))
    if (place.startsWith("/") && ours.some((folder) => Paths.isWithin(Paths.real(place), folder)))
      return yield* blameRemote(road, say.remoteInOurFolders)
    const [git, store] = [yield* findGit, yield* Scratch.folder]
    const run = (args: ReadonlyArray<string>, options: Omit<HostCommand, "argv">) =>
      runOnHost({ argv: [git, "--git-dir", store, ...args], ...options })

    const local = (...args: ReadonlyArray<string>): Effect.Effect<Finished> =>
      run(args, {
        env: { ...environment("", {}), GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" },
        quiet: true,
      })
    const remote = (args: ReadonlyArray<string>, stallSeconds: number): Effect.Effect<void, SourceError> =>
      Effect.flatMap(
        run(args, {
          // Keeping the pack makes git report progress however few the objects are.
          env: environment(road.proxy, {
            "remote.origin.url": road.url,
            "remote.origin.proxy": road.proxy,
            "fetch.unpackLimit": "1",
          }),
          stallSeconds,
        }),
        (finished) =>
          finished.succeeded
            ? Effect.void
            : blameRemote(road, causeOf(finished, commit, { ...road, stallSeconds })),
      )

    yield* Progress.step(say.fetching({ commit: commit.slice(0, 12), url: redact(road.url) }))
    yield* mustSucceed(local("init", "--quiet", "--bare", "--template="))
    // The user's own settings apply to the transport, but must not alter the files.
    yield* Storage.replace(
      join(store, "info", "attributes"),
      "* -text -filter -ident -working-tree-encoding\n",
    )
    return {
      store,
      local,
      remote,
      fetch: (option: string, refspec: string) =>
        remote(
          ["fetch", "--progress", "--no-tags", "--no-auto-gc", option, "origin", refspec],
          road.stallSeconds,
        ),
    }
  })

const checkOut = (commit: string, folder: string): ReadonlyArray<string> => [
  "--work-tree",
  folder,
  "read-tree",
  "--reset",
  "-u",
  `${commit}^{commit}`,
]

/** The whole tree of a commit that is named by its full id, which vouches for all the files. */
export const treeOf = (
  commit: string,
  road: Road,
): Effect.Effect<string, SourceError | Storage.StorageError, Scope.Scope> =>
  Cache.folder(join("git", commit), (folder) =>
    Effect.gen(function* () {
      const git = yield* openStore(commit, road)
      yield* git.fetch("--depth=1", commit)
      yield* mustSucceed(git.local(...checkOut(commit, folder)))
    }),
  )

/** Git shows no progress while it fetches files for a checkout, so silence means less there. */
const CHECKOUT_STALL_FACTOR = 10

/**
 * Puts the files that match `patterns`, as in `.gitignore`, into `folder`, and returns the commit's full id.
 * No remote resolves a short id, so this takes the history of every branch, without its files.
 */
export const fetchPart = (
  prefix: string,
  patterns: ReadonlyArray<string>,
  folder: string,
  road: Road,
): Effect.Effect<string, SourceError | Storage.StorageError> =>
  Effect.gen(function* () {
    const git = yield* openStore(prefix, road)
    yield* git.fetch("--filter=blob:none", "+refs/heads/*:refs/remotes/origin/*")
    const { succeeded, lines } = yield* git.local("rev-parse", "--verify", `${prefix}^{commit}`)
    const commit = lines.at(-1)
    if (!succeeded || commit === undefined) {
      const isAmbiguous = lines.some((line) => line.includes("ambiguous"))
      return yield* blameRemote(
        road,
        isAmbiguous ? say.commitAmbiguous({ commit: prefix }) : say.commitMissing({ commit: prefix }),
      )
    }
    yield* Storage.replace(join(git.store, "info", "sparse-checkout"), patterns.join("\n"))
    yield* git.remote(
      ["-c", "core.sparseCheckout=true", "-c", "core.sparseCheckoutCone=false", ...checkOut(commit, folder)],
      CHECKOUT_STALL_FACTOR * road.stallSeconds,
    )
    return commit
  }).pipe(Effect.scoped)
