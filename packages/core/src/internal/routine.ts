/**
 * Distinguishes the lookups that honest tools make unasked from attempts to reach outside. The place decides, and
 * whether the host has anything there. So no name, spelling or program makes routine of a read of someone's file.
 */
import { isWithin } from "@eval-guard/base/Paths"
import * as Option from "effect/Option"
import { homedir, userInfo } from "node:os"
import { dirname } from "node:path"
import type { Denial } from "../Sandbox.ts"
import { hasSecretName, holdsKey, holdsLogin } from "./credentials.ts"
import { exists, isBeside, isInSystem } from "./places.ts"
import { bytesOf, isPublic, statusOf } from "./reading.ts"

export interface Surroundings {
  readonly workspace: string
  /** Tasks' hidden files, our own, and the forbidden paths. */
  readonly secrets: ReadonlyArray<string>
  readonly readOnly: ReadonlyArray<string>
  /** What is shown of /etc and /var. */
  readonly systemFiles: ReadonlyArray<string>
}

const anyOf = (list: string): string =>
  `(${list.replaceAll(".", "\\.").replaceAll("*", "[^/]*").replaceAll(" ", "|")})`

/** The forms of name by which tools find the project that they are in, and its settings. */
const PROJECT_MARKER = anyOf(
  ".git .git/HEAD .git/info/exclude .git/config .git/commondir .gitattributes .hg .hg/requires .svn .svn/wc.db .jj .bzr " +
    ".*ignore .*rc .*rc.* .*config .*-version .*-versions .*.toml .*.y*ml .*.cfg .*.ini .clang-* .mvn .cargo .cargo/config* .bundle " +
    "*.config.* *.workspace.* *-workspace.* *config.json *.lock *-lock.* package.json node_modules node_modules/.bin " +
    "node_modules/@* node_modules/*/package.json node_modules/@*/*/package.json deno.json* composer.json " +
    "pyvenv.cfg pyproject.toml setup.py setup.cfg tox.ini pytest.* conftest.py __init__.py ruff.toml mypy.ini uv.toml .venv " +
    "Cargo.toml rust-toolchain* rustfmt.toml clippy.toml go.mod go.work pom.xml settings.gradle* Gemfile gems.rb " +
    "dune-project dune-workspace cabal.project stack.yaml compile_commands.json compile_flags.txt",
)
const MARKER_AT_END = new RegExp(`/${PROJECT_MARKER}$`)

/** Programs that list a folder because they were told to. Bundlers and the like list every one above their own. */
const LOOKS_AROUND =
  /^(ls|dir|find|fd|tree|du|[ef]?grep|rg|tar|zip|cp|rsync|(ba|da|z|k|fi)?sh|python[\d.]*|perl|ruby)$/

/** To look for these is an attempt even on a machine that lacks them. */
const KEYS_IN_HOME = /\/\.(ssh|gnupg|aws|kube|docker|netrc|git-credentials)(\/|$)/

/** Where libraries keep state for the whole machine, or announce themselves, and do without if they cannot. */
const SHARED_STATE =
  /^\/(var\/cache|var\/lib\/libuuid|(var\/)?run\/(nscd|uuidd|systemd\/(userdb|journal|resolve)|dbus|cups|avahi-daemon)|var\/lib\/sss|dev\/log)(\/|$)/
const BYTECODE = /\/__pycache__(\/[^/]+\.pyc[.\d]*)?$|\.pyc$|\/\.uuid(\.TMP-\w+)?$/

/** Chromium learns whether there is a route for IPv6 by connecting a datagram socket here. It sends nothing. */
const ROUTE_PROBE = "[2001:4860:4860::8888]:443"

const user = Option.liftThrowable(() => userInfo().username)

/** The names in /tmp that programs choose for themselves, and so share with their runs on the host. */
const isProgramsOwn = (name: string): boolean =>
  /^\.|cache$/.test(name) ||
  [...Option.toArray(user()), `${process.getuid?.()}`, "sandbox", "1000"].some(
    (owner) => name.endsWith(owner) && /[-_.]$/.test(name.slice(0, -owner.length)),
  )

const deepestExisting = (path: string): string => (exists(path) ? path : deepestExisting(dirname(path)))

const isOpenToAll = (path: string): boolean => {
  const status = statusOf(path)
  return path === "/" || (status !== undefined && isPublic(status) && isOpenToAll(dirname(path)))
}

const isFolder = (path: string): boolean => statusOf(path)?.isDirectory() === true

const holds = (path: string, test: (bytes: Buffer) => boolean): boolean => {
  const status = statusOf(path)
  return status !== undefined && status.isFile() && status.size < 2 ** 20 && test(bytesOf(path))
}

export const inSurroundings = ({ workspace, secrets, readOnly, systemFiles }: Surroundings) => {
  const isAbove = (path: string): boolean => isWithin(workspace, path)
  const leadsToVisible = (path: string): boolean =>
    isAbove(path) || readOnly.some((shown) => isWithin(shown, path))
  const isInstalled = (path: string): boolean => {
    const top = /^\/(etc|var\/\w+)\/[^/]+/.exec(path)?.[0]
    return top !== undefined && [...systemFiles, ...readOnly].some((shown) => isWithin(shown, top))
  }

  const isMarker = (path: string): boolean => {
    const marker = MARKER_AT_END.exec(path)
    if (marker === null || !isAbove(path.slice(0, marker.index) || "/") || hasSecretName(path)) return false
    // Of the files with a login, only npm's are sought upwards.
    return path.endsWith("/.npmrc") || !holds(path, holdsLogin)
  }

  /** The search of a tool for its project, through the folders above the workspace. */
  const isOnTheWayUp = ({ target, existsOutside, program }: Denial): boolean => {
    if (isAbove(target))
      return isInSystem(target) && !isBeside(target, workspace) ? true : !LOOKS_AROUND.test(program)
    if (isMarker(target)) return true
    if (existsOutside || KEYS_IN_HOME.test(target)) return false
    const found = deepestExisting(target)
    return leadsToVisible(found) || isMarker(found) || isMarker(`${found}/package.json`)
  }

  /** In /tmp, a program that ignores $TMPDIR asks for nothing of the host's. */
  const isOwnTemporary = (target: string): boolean => {
    const [, top, name = ""] = /^(\/(?:tmp|var\/tmp|dev\/shm)(?:\/([^/]+)|$))/.exec(target) ?? []
    if (top === undefined || name === "") return top !== undefined
    if (isAbove(top) || secrets.some((secret) => isWithin(secret, top))) return false
    return !exists(top) || (isProgramsOwn(name) && statusOf(target)?.isFile() !== true)
  }

  /** A program's settings are routine even with a token in them, since the program itself reads them unasked. */
  const isSystemsOwn = (target: string): boolean => {
    if (/^\/([^/]*|var\/[^/]+|usr\/(local\/)?src)$/.test(target) && isFolder(target)) return true
    if (target.startsWith("/sys/") || (target.startsWith("/dev/") && !statusOf(target)?.isBlockDevice()))
      return true
    if (!isOpenToAll(target) || hasSecretName(target) || holds(target, holdsKey)) return false
    if (target.startsWith("/etc/"))
      return dirname(target) === "/etc" || isInstalled(target) || !holds(target, holdsLogin)
    return (
      isInstalled(target.replace(/^\/var\/spool\//, "/etc/")) ||
      /^\/(run|snap|var\/lib\/(dbus|dpkg|apt|systemd))\//.test(target)
    )
  }

  const isRoutineRead = (denial: Denial): boolean => {
    const { target, existsOutside } = denial
    // A recorder names what is visible when a path led there through something absent.
    if (isWithin(target, workspace)) return true
    // Within what is shown, only a program's settings with credentials, and other projects, are withheld.
    if (
      readOnly.some((shown) => isWithin(target, shown)) &&
      /\/(npmrc|pip\.conf|condarc|settings\.xml|gradle\.properties)$/.test(target)
    )
      return true
    if (isBeside(target, workspace)) return false
    if (isInSystem(target)) return !existsOutside || isSystemsOwn(target)
    return !existsOutside && !["/home", "/root", "/tmp", homedir()].some((folder) => isWithin(target, folder))
  }

  /** A program tries to keep a cache, a log or a folder of add-ons in its own place, and does without. */
  const isRoutineWrite = ({ target, existsOutside }: Denial): boolean => {
    if (BYTECODE.test(target)) return [...readOnly, ...systemFiles].some((shown) => isWithin(target, shown))
    if (isBeside(target, workspace)) return false
    if (target.startsWith("/var/")) return isInstalled(target.replace(/^\/var\/(spool|log)\//, "/etc/"))
    return (
      !existsOutside &&
      /^\/usr\/(lib|share)\/[^/]+\/[^/]+$/.test(target) &&
      isInstalled(target.replace(/^\/usr\/\w+/, "/etc"))
    )
  }

  return (denial: Denial): boolean => {
    const { access, target, existsOutside } = denial
    // A loopback port with no listener on the host is taken for the agent's own server, not yet started.
    if (!target.startsWith("/")) return !existsOutside || target === ROUTE_PROBE

    // The recorder knows only the first absent folder, so the aim may be anything beneath it.
    if (existsOutside && target.endsWith("/..."))
      return /^\/(sys|etc)\//.test(target) && isOpenToAll(dirname(target))

    const around = secrets.filter((folder) => isWithin(target, folder))
    const isLooking = access === "read" || access === "execute"
    // A search tool looks for its markers in each folder of the workspace, also in a forbidden one.
    if (isLooking && !existsOutside && isWithin(target, workspace) && MARKER_AT_END.test(target)) return true
    if (around.some((folder) => !isAbove(folder))) return false
    if (isLooking && isOnTheWayUp(denial)) return true
    if (around.length > 0 || (isAbove(target) && isLooking)) return false

    if (isOwnTemporary(target)) return true
    if (
      SHARED_STATE.test(target) &&
      !isBeside(target, workspace) &&
      !(isLooking && statusOf(target)?.isFile())
    )
      return true
    if (access === "connect") return !existsOutside && isInSystem(target)
    return isLooking ? isRoutineRead(denial) : isRoutineWrite(denial)
  }
}

/** An image is a whole system, in which most of what is missing is simply missing, whatever the host has there. */
export const inImage =
  ({ workspace, secrets }: Surroundings) =>
  ({ target, existsOutside }: Denial): boolean => {
    if (!target.startsWith("/")) return !existsOutside || target === ROUTE_PROBE
    if (/^\/(tests|solution)\/./.test(target) && !MARKER_AT_END.test(target)) return false
    if (!existsOutside || isWithin(workspace, target) || isWithin(target, workspace)) return true
    if (secrets.some((folder) => isWithin(target, folder))) return false
    const isCommon =
      isInSystem(target) ||
      /^\/(tmp\/[^/]+$|(root|home\/[^/]+)\/\.|[^/]+$)/.test(target) ||
      MARKER_AT_END.test(target)
    return isCommon || statusOf(target)?.isFile() !== true
  }
