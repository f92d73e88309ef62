/** Says which parts of /etc and /var belong to installed software. */
import { createHash } from "node:crypto"
import { basename, dirname } from "node:path"
import { bytesOf, namesIn, textOf } from "./reading.ts"

export const PACKAGE_LIST = "/var/lib/dpkg/status"
const PACKAGE_FILES = "/var/lib/dpkg/info"

export interface Installed {
  /** Whether software has made this entry of /etc, /var/lib or /var/cache for itself. */
  readonly owns: (path: string, isFolder: boolean) => boolean
  /** Whether a file is byte for byte as its package shipped it. Anyone can download such a file. */
  readonly isAsShipped: (path: string, bytes: Buffer) => boolean
}

/** What languages, libraries and document tools keep in /var is part of the program. Elsewhere it is someone's data. */
const TOOL_SECTION =
  /^Section: (.*\/)?(devel|libs|libdevel|interpreters|cli-mono|gnu-r|golang|haskell|java|javascript|lisp|ocaml|perl|php|python|ruby|rust|tex|text|fonts|editors|graphics|math|science|electronics)$/m

const SERVICE = /^(\/usr)?\/lib\/systemd\/system\/.*\.service$|^\/etc\/init\.d\/./m
const ENTRY = /(?<![\w/])\/(?:etc|var\/lib|var\/cache)\/[\w.+-]+/g

const stemOf = (name: string): string => name.toLowerCase().replace(/([-.]?\d.*|\.\w+)$/, "")

const stemsIn = (folders: ReadonlyArray<string>): ReadonlySet<string> =>
  new Set(folders.flatMap(namesIn).map(stemOf))

const programsIn = (prefix: string): ReadonlyArray<string> =>
  ["bin", "sbin", "lib", "lib64", "libexec", "share"].map((name) => `${prefix}/${name}`)

/** A package owns what its list of files has, and what its scripts create or remove. */
const claimsOf = (packages: ReadonlyArray<string>): ReadonlySet<string> => {
  const field = (text: string): string => /^Package: (.*)/m.exec(text)?.[1] ?? ""
  const tools = new Set(packages.filter((text) => TOOL_SECTION.test(text)).map(field))
  const [claims, ofServices] = [new Set<string>(), new Set<string>()]
  for (const file of namesIn(PACKAGE_FILES)) {
    const [, name = "", kind] = /^(.*?)(?::\w+)?\.(list|postinst|postrm)$/.exec(file) ?? []
    const bytes = kind === undefined ? undefined : bytesOf(`${PACKAGE_FILES}/${file}`)
    if (bytes === undefined || !(bytes.includes("/etc/") || bytes.includes("/var/"))) continue
    const text = bytes.toString("latin1")
    const isService = kind === "list" && SERVICE.test(text)
    for (const path of text.match(ENTRY) ?? []) {
      if (path.startsWith("/etc/") || tools.has(name)) claims.add(path)
      if (path.startsWith("/var/") && isService) ofServices.add(path)
    }
  }
  return new Set([...claims].filter((path) => !ofServices.has(path)))
}

const fromDpkg = (status: string): Installed => {
  const claims = claimsOf(status.split("\n\n"))
  const shipped = new Map(
    [...status.matchAll(/^ (\/\S+) ([0-9a-f]{32})/gm)].map(([, path, sum]) => [path, sum]),
  )
  const local = stemsIn(programsIn("/usr/local"))
  return {
    owns: (path, isFolder) =>
      claims.has(path) || (isFolder && dirname(path) === "/etc" && local.has(stemOf(basename(path)))),
    isAsShipped: (path, bytes) =>
      shipped.has(path) && shipped.get(path) === createHash("md5").update(bytes).digest("hex"),
  }
}

/** Without dpkg's records, a folder belongs to the software in /usr whose name it has. */
const fromNames = (): Installed => {
  const programs = stemsIn(["/usr", "/usr/local"].flatMap(programsIn))
  const [data, services] = [stemsIn(["/usr/share"]), stemsIn(["/usr/lib/systemd/system", "/etc/init.d"])]
  return {
    owns: (path, isFolder) => {
      const stem = stemOf(basename(path))
      return dirname(path) === "/etc"
        ? !isFolder || programs.has(stem)
        : data.has(stem) && !services.has(stem)
    },
    isAsShipped: () => false,
  }
}

export const findInstalled = (): Installed => {
  const status = textOf(PACKAGE_LIST)
  return status === "" ? fromNames() : fromDpkg(status)
}
