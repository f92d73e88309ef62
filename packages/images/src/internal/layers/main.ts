/** Usage: layers.js FOLDER ORDER. It is bundled, since it can load nothing once it is locked into the folder. */
import dockerignore from "@balena/dockerignore"
import { minimatch } from "minimatch"
import * as fs from "node:fs"
import { basename, dirname, join, relative, resolve } from "node:path"
import type { Answer, Done, Order } from "./protocol.ts"
import { readArchive, tryChown } from "./read.ts"
import * as System from "./system.ts"
import { namesIn, statusOf, Writer } from "./write.ts"

/** These say that the machine has failed. An archive or a layer can bring any other error about. */
const OF_THE_MACHINE = ["ENOSPC", "EDQUOT", "EIO", "EMFILE", "ENFILE", "ENOMEM", "EROFS"]

const MAX_PROBLEM_CHARACTERS = 300

const SYNTAX = { dot: true, nobrace: true, noext: true, nonegate: true, nocomment: true }

const matching = (pattern: string): ReadonlyArray<string> =>
  join("/", pattern)
    .split("/")
    .reduce(
      (folders, part) =>
        folders.flatMap((folder) =>
          (/[*?[]/.test(part) ? namesIn(folder).filter((name) => minimatch(name, part, SYNTAX)) : [part]).map(
            (name) => join(folder, name),
          ),
        ),
      ["/"],
    )
    .filter((path) => fs.existsSync(path))

const select = (writer: Writer, { patterns, ignore = "" }: Extract<Order, { action: "select" }>): Done => {
  const rules = dockerignore.default({ ignorecase: false }).add(ignore)
  const isWanted = (path: string): boolean => path === "/" || !rules.ignores(path.slice(1))
  const sources = patterns.flatMap((pattern) => {
    const found = matching(pattern).filter((path) => isWanted(path) || fs.statSync(path).isDirectory())
    if (found.length === 0 && !/[*?[]/.test(pattern)) throw new System.Refused(`there is no ${pattern}`)
    return found
  })
  const isFile = (path: string): boolean => !fs.statSync(path).isDirectory()
  for (const path of sources)
    writer.addTree(fs.realpathSync(path), isFile(path) ? basename(path) : "", isWanted)
  return { hash: writer.finish(), isOneFile: sources.length === 1 && sources.every(isFile) }
}

const isLinkOut = (path: string, source: string, names: ReadonlyArray<string>): boolean => {
  if (!statusOf(path)?.isSymbolicLink()) return false
  const target = fs.readlinkSync(path)
  const end = resolve(dirname(path), target)
  const staysWithin = end.startsWith(`${source}/`) && fs.existsSync(path) && fs.realpathSync(path) === end
  return !staysWithin && target.split("/").some((name) => names.includes(name))
}

/** Were a path written after a link above it, it would land wherever that link leads. */
const collect = (writer: Writer, { paths, noLinksThrough }: Extract<Order, { action: "collect" }>): Done => {
  const wanted = paths.map(({ source, exclude }) => ({ source: join("/", source, "."), exclude }))
  for (const { source, exclude } of wanted) {
    if (wanted.some((other) => source.startsWith(`${other.source}/`))) continue
    const isExcluded = (path: string): boolean =>
      exclude.some((pattern) =>
        minimatch(relative(source, path), `**/${pattern.replace(/^\.?\/|\/$/g, "")}{,/**}`, { dot: true }),
      )
    writer.addTree(
      source,
      source.slice(1),
      (path) => !isExcluded(path) && !isLinkOut(path, source, noLinksThrough),
    )
  }
  return { hash: writer.finish() }
}

const idIn = (file: string, name: string): number => {
  if (/^\d+$/.test(name)) return Number(name)
  const rows = statusOf(file)?.isFile() ? fs.readFileSync(file, "utf8").split("\n") : []
  const id =
    rows.map((row) => row.split(":")).find(([first]) => first === name)?.[2] ??
    (name === "root" ? "0" : undefined)
  if (id === undefined) throw new System.Refused(`${file} has no ${name}`)
  return Number(id)
}

const ownerOf = (text: string): readonly [number, number] => {
  const [user = "", group] = text.split(":")
  const uid = idIn("/etc/passwd", user)
  return [uid, group === undefined ? uid : idIn("/etc/group", group)]
}

const add = async (
  fd: number | undefined,
  { into, asFile, maxBytes, mode, ...order }: Extract<Order, { action: "add" }>,
): Promise<void> => {
  const [owner, isRenamed] = [
    order.owner === undefined ? undefined : ownerOf(order.owner),
    asFile && !fs.existsSync(`${into}/`),
  ]
  if (!isRenamed && fs.mkdirSync(into, { recursive: true }) !== undefined && owner !== undefined)
    tryChown(into, ...owner)
  const placeOf = (name: string): string => (isRenamed ? into : join(into, join("/", name), "."))
  if (fd !== undefined)
    await readArchive(fd, { maxBytes, placeOf, isLayer: false, keepsSetId: false, owner, mode })
}

const disarm = (path: string): void => {
  const status = statusOf(path)
  if (status?.isDirectory()) namesIn(path).forEach((name) => disarm(join(path, name)))
  else if (status?.isFile() && status.mode & 0o6000) fs.chmodSync(path, System.withoutSetId(status.mode))
}

const carryOut = async (folder: string, order: Order): Promise<Done> => {
  const writes = ["save", "select", "collect"].includes(order.action)
  const fd = "archive" in order ? fs.openSync(order.archive, writes ? "w" : "r", 0o600) : undefined
  if (order.action === "restore") fs.mkdirSync(folder, { recursive: true })
  System.lockInto(folder)
  const writer = new Writer(fd ?? -1, "maxBytes" in order ? order.maxBytes : Infinity)
  switch (order.action) {
    case "select":
      return select(writer, order)
    case "collect":
      return collect(writer, order)
    case "save":
      writer.addTree("/", "")
      return { hash: writer.finish() }
    case "restore":
      await readArchive(fd ?? -1, {
        maxBytes: order.maxBytes,
        placeOf: (name) => join("/", name, "."),
        isLayer: true,
        keepsSetId: order.keepsSetId ?? false,
      })
      return {}
    case "add":
      await add(fd, order)
      return {}
    case "disarm":
      disarm("/")
      return {}
  }
}

const conclude = (answer: Answer): never => {
  fs.writeSync(1, `${JSON.stringify(answer)}\n`)
  process.exit()
}

const fail = (error: unknown): never => {
  const code = error instanceof Error && "code" in error ? `${error.code}` : ""
  return conclude({
    problem: (error instanceof Error ? error.message : String(error)).slice(0, MAX_PROBLEM_CHARACTERS),
    isOwn: !OF_THE_MACHINE.includes(code),
  })
}

// The order comes from `Layers.perform` alone.
const [folder = "", order = ""] = process.argv.slice(2)
process.on("uncaughtException", fail)
carryOut(folder, JSON.parse(order)).then((done) => conclude({ done: true, ...done }), fail)
