/** The parts of the machine that ordinary tools need, all read-only. Those that are absent are skipped. */
import { existsSync, readdirSync } from "node:fs"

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

// Only these parts of /etc are shown: the rest holds credentials and describes the host's users and network.
const HARMLESS_IN_ETC =
  /^(alternatives|ld\.so\.cache|localtime|os-release|fonts|manpath\.config|protocols|services|java(-.*)?)$/

export const systemPaths = (): ReadonlyArray<string> => [
  ...PROGRAM_FOLDERS,
  ...(existsSync("/etc") ? readdirSync("/etc") : [])
    .filter((name) => HARMLESS_IN_ETC.test(name))
    .map((name) => `/etc/${name}`),
  "/etc/ssl/certs",
  "/etc/ssl/openssl.cnf",
  "/sys/devices/system/cpu",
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
