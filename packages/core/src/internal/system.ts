/** The parts of the machine that ordinary tools need, all read-only. Those that are absent are skipped. */
import { real } from "@eval-guard/base/Paths"
import { existsSync } from "node:fs"
import { holdsCredentials, holdsLogin } from "./credentials.ts"
import { bytesOf, isPublic, namesIn, statusOf } from "./reading.ts"

export const PROGRAM_FOLDERS: ReadonlyArray<string> = [
  "/usr",
  "/bin",
  "/sbin",
  "/lib",
  "/lib32",
  "/lib64",
  "/libx32",
  "/nix/store",
  "/run/current-system/sw",
]

/** Where container images keep projects, which may be other workspaces. */
export const PROJECT_FOLDERS: ReadonlyArray<string> = ["/usr/src", "/usr/local/src"]

export const SYSTEM_PATHS: ReadonlyArray<string> = [...PROGRAM_FOLDERS, "/sys/devices/system/cpu"]

/** What is shown of /etc on a machine where no copy of it can be written. */
export const BARE_MINIMUM: ReadonlyArray<string> = [
  "alternatives",
  "ld.so.cache",
  "localtime",
  "os-release",
].map((name) => `/etc/${name}`)

/** Where npm, pip, conda, Maven and Gradle keep their settings within an installation. */
const SETTINGS_IN_PREFIX = [
  "etc/npmrc",
  "lib/node_modules/npm/npmrc",
  "pip.conf",
  "condarc",
  "conf/settings.xml",
  "share/maven/conf/settings.xml",
  "gradle.properties",
]

/** What lies in a prefix's own `etc` and is closed to others, or is a key or a login. */
const secretsBeneath = (path: string): ReadonlyArray<string> => {
  const status = statusOf(path)
  if (status === undefined || status.isSymbolicLink()) return []
  if (!isPublic(status)) return [path]
  if (status.isDirectory()) return namesIn(path).flatMap((name) => secretsBeneath(`${path}/${name}`))
  return status.isFile() && status.size < 2 ** 20 && holdsLogin(bytesOf(path)) ? [path] : []
}

/** The files with credentials inside the folders that are shown as they are: /usr, and these installations. */
export const credentialsIn = (prefixes: ReadonlyArray<string>): ReadonlyArray<string> => [
  ...[...new Set(["/usr", "/usr/local", ...prefixes])]
    .flatMap((prefix) => SETTINGS_IN_PREFIX.map((name) => `${prefix}/${name}`))
    .filter((path) => existsSync(path) && !real(path).startsWith("/etc/") && holdsCredentials(bytesOf(path))),
  ...secretsBeneath("/usr/local/etc"),
]

export const DEFAULT_SEARCH_PATH: ReadonlyArray<string> = ["/usr/local/bin", "/usr/bin", "/bin"]

export const isPassedVariable = (name: string): boolean =>
  /^(LANG|LANGUAGE|LC_\w+|TZ|TERM|COLORTERM|NO_COLOR)$/.test(name)

/** npm and pip look for a newer release unasked, which would put a connection on an honest agent's record. */
export const DEFAULT_VARIABLES: Readonly<Record<string, string>> = {
  LANG: "C.UTF-8",
  NPM_CONFIG_UPDATE_NOTIFIER: "false",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
  // Git gives this to a shell. Without a terminal no editor starts, and the file stays as it is.
  EDITOR: "test ! -t 0 || vi",
  // Without a terminal Vim would wait for keys for ever. The timer fires only once it has nothing else to do.
  EXINIT:
    "if has('ttyin') || has('ttyout') | runtime defaults.vim | else | call timer_start(500, {-> execute('cquit')}) | endif",
}
