/**
 * Decides what a sandbox gets of /etc and /var. A file is shown if it belongs to installed software, every user may
 * read it, and it is either as its package shipped it or free of credentials.
 */
import { isWithin } from "@eval-guard/base/Paths"
import * as Option from "effect/Option"
import { readFileSync, readlinkSync, type Stats } from "node:fs"
import { basename, dirname, resolve } from "node:path"
import { hasSecretName, holdsCredentials, holdsLogin } from "./credentials.ts"
import { findInstalled, type Installed, PACKAGE_LIST } from "./installed.ts"
import { isPublic, namesIn, statusOf } from "./reading.ts"

export const ROOTS: ReadonlyArray<string> = ["/etc", "/var/lib", "/var/cache"]

/** These describe the machine and not a program: its accounts, logins, network, sources, disks, services and jobs. */
const ABOUT_THE_MACHINE = new RegExp(
  "^/etc/((passwd|group|g?shadow|sub[ug]id)-?|aliases.*|sudoers.*|pam\\..*|security|selinux|apparmor.*|polkit-1|" +
    "profile(\\.d)?|environment(\\.d)?|z(sh|profile|shenv|login)|motd|update-motd\\.d|" +
    "hosts?(\\..*)?|hostname|mailname|machine-(id|info)|nsswitch\\.conf|resolv.*|network|netplan|NetworkManager|dhcp|" +
    "iproute2|apt|default|wpa_supplicant|wireguard|openvpn|ppp|cloud|sysconfig|(fs|m|crypt)tab|exports|" +
    "systemd|init(\\.d)?|rc.\\.d|rc\\.local|(ana)?cron.*|logrotate.*|sysctl.*|udev|kernel|grub.*)$",
)

/** Hardly a program runs without these, whoever has made them. */
export const ESSENTIAL =
  /^\/etc\/(alternatives|ld\.so\.cache|localtime|os-release|fonts|manpath\.config|protocols|services|java(-[^/]*)?|ssl)(\/|$)/

/** Anything larger is no file of settings, and is not read. */
const MAX_READ_BYTES = 8 * 2 ** 20

/** Below this depth, a tool's folder in /var holds programs, like /usr. Only their modes are checked. */
const MAX_READ_DEPTH_IN_VAR = 2

export type Entry = { readonly path: string } & (
  | { readonly type: "link"; readonly target: string }
  | { readonly type: "file"; readonly status: Stats; readonly bytes: Buffer | undefined }
  | {
      readonly type: "folder"
      readonly children: ReadonlyArray<Entry>
      /** Whether nothing beneath it is withheld. */
      readonly isWhole: boolean
    }
)

export interface Scan {
  readonly entries: ReadonlyArray<Entry>
  /** The scan holds as long as these have the same stamps. */
  readonly stamps: ReadonlyMap<string, number>
  /** Withheld files of XML, each with an empty document of its kind. */
  readonly standIns: ReadonlyArray<{ readonly path: string; readonly text: string }>
}

/** Any change of content, mode or owner moves the time of a change, and no program can set it back. */
export const stampOf = (status: Stats | undefined): number => status?.ctimeMs ?? 0

const read = Option.liftThrowable((path: string) => readFileSync(path))
const readLink = Option.liftThrowable((path: string) => readlinkSync(path))

const isRepository = (names: ReadonlyArray<string>): boolean =>
  names.includes("HEAD") && names.includes("objects")

const mayShow = (installed: Installed, path: string, bytes: Buffer): boolean =>
  path === PACKAGE_LIST ||
  installed.isAsShipped(path, bytes) ||
  !(hasSecretName(path) || (path.startsWith("/etc/") ? holdsCredentials(bytes) : holdsLogin(bytes)))

/** Nothing in an `excluded` path is shown. */
export const scan = (excluded: ReadonlyArray<string>): Scan => {
  const stamps = new Map([...ROOTS, PACKAGE_LIST].map((path) => [path, stampOf(statusOf(path))]))
  const installed = findInstalled()
  const standIns: Array<Scan["standIns"][number]> = []

  const visitFile = (path: string, status: Stats, isRead: boolean): ReadonlyArray<Entry> => {
    if (!isRead || status.size > MAX_READ_BYTES)
      return path.startsWith("/etc/") ? [] : [{ type: "file", path, status, bytes: undefined }]
    const bytes = Option.getOrUndefined(read(path))
    if (bytes === undefined) return []
    if (mayShow(installed, path, bytes)) return [{ type: "file", path, status, bytes }]
    const element = path.endsWith(".xml") && /<(\w+)/.exec(bytes.toString().replace(/<!--[^]*?-->/g, ""))?.[1]
    if (element) standIns.push({ path, text: `<${element}/>\n` })
    return []
  }

  const visit = (path: string, depth: number): ReadonlyArray<Entry> => {
    const status = statusOf(path)
    if (status === undefined || excluded.some((folder) => isWithin(path, folder))) return []
    if (status.isSymbolicLink()) {
      const targets = Option.toArray(readLink(path))
      return targets.map((target) => ({ type: "link", path, target: resolve(dirname(path), target) }))
    }
    const isInVar = path.startsWith("/var/")
    const isRead = !isInVar || depth <= MAX_READ_DEPTH_IN_VAR
    if (isRead) stamps.set(path, stampOf(status))
    // What anyone may write, or an account keeps in /var, is not the package's.
    const isForeign = (status.mode & 0o002) !== 0 || (isInVar && status.uid !== statusOf("/var")?.uid)
    if (!isPublic(status) || isForeign) return []
    if (status.isFile()) return visitFile(path, status, isRead)
    if (!status.isDirectory() || (isRead && /^(private|secrets?|credentials?)$/i.test(basename(path))))
      return []

    const names = namesIn(path)
    if (isRepository(names)) return []
    const children = names.flatMap((name) => visit(`${path}/${name}`, depth + 1))
    const isWhole =
      children.length === names.length && children.every((child) => child.type !== "folder" || child.isWhole)
    return [{ type: "folder", path, children, isWhole }]
  }

  const owned = ROOTS.flatMap((root) => namesIn(root).map((name) => `${root}/${name}`)).filter(
    (path) =>
      ESSENTIAL.test(path) ||
      (!ABOUT_THE_MACHINE.test(path) && installed.owns(path, statusOf(path)?.isDirectory() === true)),
  )
  // The list of packages is for `dpkg -l`, with which agents ask what is installed.
  const tops = owned.includes(dirname(PACKAGE_LIST)) ? owned : [...owned, PACKAGE_LIST]
  return { entries: tops.flatMap((path) => visit(path, 0)), stamps, standIns }
}
