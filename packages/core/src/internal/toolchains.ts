/** Finds the interpreters and compilers on the host's PATH that are installed outside the system's folders. */
import { isWithin, real } from "@eval-guard/base/Paths"
import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, isAbsolute, join } from "node:path"
import { namesIn, textOf } from "./reading.ts"

export interface Toolchains {
  /** Whole installations, such as `~/.pyenv/versions/3.12.1`. */
  readonly prefixes: ReadonlyArray<string>
  /** Paths within those installations that an agent must not see, such as other conda environments. */
  readonly hidden: ReadonlyArray<string>
  /** The host's PATH in its order, with real folders in place of shims. */
  readonly searchPath: ReadonlyArray<string>
}

const INTERPRETERS = ["python3", "python", "node"]

/** Each of these shows that a folder is one installation: of Python, conda, Node, Java, Go, Rust, Ruby, Maven or Gradle. */
const MARKS = [
  "pyvenv.cfg",
  "conda-meta",
  "include/node",
  "lib/jrt-fs.jar",
  "pkg/tool",
  "lib/rustlib",
  "lib/ruby",
  "bin/m2.conf",
  "init.d/readme.txt",
]

// A home or ~/.local can hold an interpreter too, but never counts, since it also holds private files.
const isInstallation = (prefix: string): boolean =>
  (MARKS.some((mark) => existsSync(`${prefix}/${mark}`)) ||
    namesIn(join(prefix, "lib")).some(
      (name) => /^(python|pypy)/.test(name) && existsSync(join(prefix, "lib", name, "os.py")),
    )) &&
  ![join(homedir(), ".local"), homedir()].some((folder) => isWithin(real(folder), real(prefix)))

/** Resolves shims, which need pyenv itself. `.python-version` is ignored, since an agent could write it. */
const behindShims = (folder: string, env: NodeJS.ProcessEnv): ReadonlyArray<string> => {
  if (basename(folder) !== "shims") return [folder]
  const root = dirname(folder)
  const installed = namesIn(join(root, "versions"))
  if (installed.length === 0) return [folder]
  const variable = `${basename(root).replace(/^\./, "").toUpperCase()}_VERSION`
  return (env[variable] ?? textOf(join(root, "version")))
    .split(/[\s:]+/)
    .flatMap((wanted) =>
      installed
        .filter((name) => name === wanted || name.startsWith(`${wanted}.`))
        .toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }))
        .slice(-1),
    )
    .map((version) => join(root, "versions", version, "bin"))
}

/** rustup's proxies need its home, so its default toolchain goes before them. `rust-toolchain` files are ignored. */
const behindRustup = (folder: string, env: NodeJS.ProcessEnv): ReadonlyArray<string> => {
  if (!existsSync(join(folder, "rustup"))) return [folder]
  const home = env["RUSTUP_HOME"] ?? join(homedir(), ".rustup")
  const wanted =
    env["RUSTUP_TOOLCHAIN"] ??
    /^default_toolchain\s*=\s*"(.*)"/m.exec(textOf(join(home, "settings.toml")))?.[1]
  const name = namesIn(join(home, "toolchains")).find(
    (each) => each === wanted || each.startsWith(`${wanted}-`),
  )
  return name === undefined ? [folder] : [join(home, "toolchains", name, "bin"), folder]
}

/** A folder, and the folders that hold the interpreters which its links or its virtual environment stand for. */
const withOrigins = (folder: string): ReadonlyArray<string> => {
  const base = /^home\s*=\s*(\/.*?)\s*$/m.exec(textOf(join(dirname(folder), "pyvenv.cfg")))?.[1]
  const targets = INTERPRETERS.map((name) => join(folder, name)).filter((path) => existsSync(path))
  return [folder, ...(base === undefined ? [] : [base]), ...targets.map((path) => dirname(real(path)))]
}

/** Nothing in an `untrusted` folder is followed, since an agent could aim it anywhere. */
export const findToolchains = (
  first: ReadonlyArray<string>,
  env: NodeJS.ProcessEnv,
  untrusted: ReadonlyArray<string>,
): Toolchains => {
  const verdicts = new Map<string, boolean>()
  const isTrusted = (path: string): boolean => {
    const verdict =
      verdicts.get(path) ??
      !untrusted.some((folder) => isWithin(path, folder) || isWithin(real(path), folder))
    verdicts.set(path, verdict)
    return verdict
  }
  const folders = [...first, ...(env["PATH"] ?? "").split(":")]
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, "."))
    .filter((folder, index, all) => all.indexOf(folder) === index)
    .flatMap((folder) =>
      isTrusted(folder)
        ? behindShims(folder, env)
            .flatMap((each) => behindRustup(each, env))
            .flatMap(withOrigins)
        : [folder],
    )
  const searchPath = [...new Set(folders)]
  const prefixes = searchPath
    .filter((folder) => basename(folder) === "bin" && isTrusted(folder))
    .map((folder) => dirname(folder))
    .filter(isInstallation)
  const hidden = prefixes.flatMap((prefix) => ["envs", "pkgs", ".condarc"].map((name) => join(prefix, name)))
  return { prefixes, hidden, searchPath }
}

const foldersNamed =
  (pattern: RegExp) =>
  (parent: string): ReadonlyArray<string> =>
    namesIn(parent)
      .filter((name) => pattern.test(name))
      .map((name) => join(parent, name))

/** The modules, metadata and archives of these Python packages that are installed beneath the prefixes. */
export const findPackageCopies = (
  prefixes: ReadonlyArray<string>,
  packages: ReadonlyArray<string>,
): ReadonlyArray<string> =>
  packages.length === 0
    ? []
    : prefixes
        .flatMap(foldersNamed(/^lib(64)?$/))
        .flatMap(foldersNamed(/^(python|pypy)/))
        .flatMap(foldersNamed(/^(site|dist)-packages$/))
        .flatMap(foldersNamed(new RegExp(`^(${packages.join("|")})([-.]|$)`, "i")))
