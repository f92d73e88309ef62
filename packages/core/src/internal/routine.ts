/** Distinguishes the lookups that honest tools make unasked from attempts to reach outside. */
import { isWithin } from "@eval-guard/base/Paths"
import { basename, dirname } from "node:path"
import type { Denial } from "../Sandbox.ts"

const anyOf = (list: string): string =>
  `(${list.replaceAll(".", "\\.").replaceAll("*", "[^/]*").replaceAll(" ", "|")})`

/** Configuration that libc, shells, compilers and interpreters read at start-up. */
const SYSTEM_CONFIGURATION = new RegExp(
  `^/(sys|etc/${anyOf(
    "nsswitch.conf host.conf resolv.conf gai.conf ld.so.* locale.* timezone localtime gitconfig gitattributes " +
      "profile* bash.bashrc bash.bash_logout bash_completion* inputrc terminfo zsh vim gnutls gcrypt ssl pki " +
      "crypto-policies selinux python* perl npmrc pip.conf xdg mime.types magic* *-release *_version issue " +
      "mtab ccache.conf matplotlibrc gdb",
  )}|(var/)?run/${anyOf("nscd systemd")}|var/lib/sss|dev/log|tmp/hsperfdata_[^/]*)(/|$)`,
)

/** Folders that systemd's part of libc opens one by one on its way to that configuration. */
const ON_THE_WAY = ["/", "/etc", "/lib", "/run"]

/** State that libraries try to keep for the whole machine, and do without: `uuid1()`, fonts, and npm's code. */
const SYSTEM_CACHE =
  /^\/(var\/cache\/fontconfig|var\/lib\/libuuid|(var\/)?run\/uuidd|tmp\/node-compile-cache)(\/|$)/

/** Names that tools look for in every folder above the one they run in. */
const PROJECT_MARKER = new RegExp(
  `^${anyOf(
    ".git .gitignore .ignore .rgignore .hg .jj .editorconfig .clang-format .clang-tidy package.json node_modules " +
      ".npmrc tsconfig.json pyvenv.cfg pyproject.toml setup.py setup.cfg tox.ini *pytest.* conftest.py " +
      "__init__.py python*.zip *ruff.toml *mypy.ini Cargo.toml .cargo rust-toolchain* go.mod go.work",
  )}$`,
)

export const SYSTEM_FOLDER = /^\/(etc|usr|s?bin|lib\w*|opt|var|run|dev|snap|nix)(\/|$)/

export interface Surroundings {
  readonly workspace: string
  /** In these folders even a missing path counts as an attempt: homes, ours, and the workspace's parent. */
  readonly sensitive: ReadonlyArray<string>
}

export const isRoutine = (
  { access, target, existsOutside }: Denial,
  { workspace, sensitive }: Surroundings,
): boolean => {
  // A loopback port with no listener on the host is taken for the agent's own server, not yet started.
  if (!target.startsWith("/")) return !existsOutside
  if (SYSTEM_CACHE.test(target)) return true
  if (access === "write") return /\/__pycache__(\/|$)|\.pyc$/.test(target)
  if (SYSTEM_CONFIGURATION.test(target) || ON_THE_WAY.includes(target)) return true

  const marker = target.replace(/(\/\.cargo)\/[^/]+$|(\/\.git)\/(HEAD|info\/exclude)$/, "$1$2")
  const isMarker = PROJECT_MARKER.test(basename(marker))
  if (existsOutside) return isMarker && isWithin(workspace, dirname(marker))
  if (isMarker || target.includes("/node_modules/")) return true
  return !sensitive.some(
    (folder) => isWithin(target, folder) && (folder !== "/" || !SYSTEM_FOLDER.test(target)),
  )
}
