/** A virtual environment with a task's pinned packages, in the cache. */
import * as Cache from "@eval-guard/base/Cache"
import { environmentWithProxy, runOnHost } from "@eval-guard/base/HostCommand"
import { redact } from "@eval-guard/base/Passwords"
import * as Paths from "@eval-guard/base/Paths"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import type { StorageError } from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { createHash } from "node:crypto"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { SourceError } from "../SourceError.ts"
import type { Interpreter } from "./interpreter.ts"
import { say } from "./phrases.ts"
import * as Proxy from "./proxy.ts"

/** The known package indexes. `pypi` has no address, and means whatever pip would use by itself. */
export const PIP_INDEXES: Readonly<Record<string, string>> = {
  pypi: "",
  tuna: "https://pypi.tuna.tsinghua.edu.cn/simple",
  aliyun: "https://mirrors.aliyun.com/pypi/simple",
  tencent: "https://mirrors.cloud.tencent.com/pypi/simple",
  bfsu: "https://mirrors.bfsu.edu.cn/pypi/web/simple",
  sjtu: "https://mirror.sjtu.edu.cn/pypi/web/simple",
}

export interface Road {
  /** The index's URL, or empty for pip's own default. */
  readonly url: string
  readonly proxy: string
  readonly stallSeconds: number
}

const indexNames = Object.keys(PIP_INDEXES)

/** `choice` is a known name, a URL, a folder, or empty. */
export const chooseIndex = (choice: string): Effect.Effect<string, SourceError> => {
  const known = Object.entries(PIP_INDEXES).find(([name]) => name === (choice.toLowerCase() || "pypi"))
  if (known !== undefined) return Effect.succeed(known[1])
  if (/^https?:\/\//i.test(choice) && URL.canParse(choice)) return Effect.succeed(choice)
  if (/^file:/i.test(choice) && URL.canParse(choice)) return Effect.succeed(new URL(choice).href)
  if (existsSync(Paths.absolute(choice))) return Effect.succeed(pathToFileURL(Paths.absolute(choice)).href)
  return SourceError.of(say.unknownIndex({ choice: redact(choice) }), say.knownOnes({ names: indexNames }))
}

const environment = ({ url, proxy, stallSeconds }: Road): NodeJS.ProcessEnv => ({
  ...environmentWithProxy(proxy),
  ...(proxy === "" ? {} : { PIP_PROXY: proxy }),
  ...(url === "" ? {} : { PIP_INDEX_URL: url, PIP_NO_INDEX: "0" }),
  // pip silently skips a plain http index unless it is told to trust it, and the user has just chosen it.
  ...(/^http:/i.test(url) ? { PIP_TRUSTED_HOST: new URL(url).host } : {}),
  PIP_DEFAULT_TIMEOUT: `${stallSeconds}`,
  PIP_TIMEOUT: `${stallSeconds}`,
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
  PIP_NO_INPUT: "1",
})

const explain = (lines: ReadonlyArray<string>, { url, proxy }: Road): Effect.Effect<never, SourceError> => {
  // An index that cannot be reached looks to pip like one without the package; its retry warning tells them apart.
  const trouble = lines.find((line) => line.includes("Retrying"))?.replace(/^.*broken by /, "")
  const said =
    trouble ?? lines.findLast((line) => line.startsWith("ERROR"))?.replace("ERROR: ", "") ?? lines.at(-1)
  const index = url === "" ? say.defaultIndex : redact(url)
  const road = proxy === "" ? say.mayNeedPipProxy : say.proxyWas({ proxy: redact(proxy) })
  const failure = SourceError.of(
    say.pipFailed({ index, output: said?.slice(0, 300) ?? "-" }),
    say.tryAnotherIndex({ names: indexNames, road }),
  )
  return Proxy.blame(failure, url.startsWith("file:") ? "" : proxy, say.checkPipProxy)
}

// Only wheels are installed, so that no package's build script runs.
const INSTALL = ["install", "--only-binary=:all:", "--no-user", "--retries=1", "--progress-bar=off"]

type Install = (args: ReadonlyArray<string>, road: Road) => Effect.Effect<void, SourceError>

const digestOf = (value: unknown): string =>
  createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16)

/** Runs a module of the standard library that prepares an environment. */
const prepareWith = ({ executable }: Interpreter, ...args: ReadonlyArray<string>) =>
  Effect.flatMap(
    runOnHost({ argv: [executable, "-I", "-m", ...args], env: environmentWithProxy("") }),
    ({ succeeded, lines }) =>
      succeeded
        ? Effect.void
        : SourceError.of(
            say.venvFailed({ python: executable, output: lines.at(-1) ?? "-" }),
            say.checkSpaceOrPython,
          ),
  )

/** Python keeps no bytecode for a zip file, so pip would take seconds to start from its wheel. */
const unpackPip = (interpreter: Interpreter) =>
  Cache.folder(join("pip", digestOf(interpreter)), (folder) =>
    prepareWith(interpreter, "zipfile", "--extract", interpreter.pipWheel, folder),
  )

const fill = (folder: string, interpreter: Interpreter, populate: Populate) =>
  Effect.gen(function* () {
    const python = join(folder, "bin", "python")
    // pip stays outside the environment, since the agent is not to have it.
    const pip = [python, "-I", join(yield* unpackPip(interpreter), "pip")]
    yield* prepareWith(interpreter, "venv", "--without-pip", folder)

    const install: Install = (args, road) => {
      const direct = road.proxy === "" ? ["--proxy="] : []
      // A folder is read both as an index and as a flat list of wheels, so either layout works.
      const flat = road.url.startsWith("file:") ? [`--find-links=${road.url}`] : []
      return Effect.flatMap(
        runOnHost({ argv: [...pip, ...INSTALL, ...direct, ...flat, ...args], env: environment(road) }),
        ({ succeeded, lines }) => (succeeded ? Effect.void : explain(lines, road)),
      )
    }
    yield* populate(install, python)
  }).pipe(Effect.scoped)

type Populate = (install: Install, python: string) => Effect.Effect<void, SourceError>

const cacheKey = (interpreter: Interpreter, contents: ReadonlyArray<string>): string =>
  join("python", `${interpreter.version}-${digestOf([interpreter, contents])}`)

/** Gives a cached virtualenv. Run only `bin/python`: its other scripts name the folder it was built in. */
export const environmentWith = (
  interpreter: Interpreter,
  {
    contents,
    step,
    populate,
  }: { readonly contents: ReadonlyArray<string>; readonly step: Phrase; readonly populate: Populate },
): Effect.Effect<string, SourceError | StorageError, Scope.Scope> =>
  Cache.folder(cacheKey(interpreter, contents), (folder) =>
    Effect.zipRight(Progress.step(step), fill(folder, interpreter, populate)),
  )

/** Gives a virtualenv with exactly the listed packages, so that no dependency can pull in the answer. */
export const environmentFor = (
  interpreter: Interpreter,
  requirements: ReadonlyArray<string>,
  road: Road,
): Effect.Effect<string, SourceError | StorageError, Scope.Scope> =>
  environmentWith(interpreter, {
    contents: requirements,
    step: say.installingPackages({ count: requirements.length, version: interpreter.version }),
    populate: (install) => install(["--no-deps", "--", ...requirements], road),
  })
