/** Writes files into a tar archive. It follows no link, and a file that changes meanwhile keeps its first size. */
import { createHash } from "node:crypto"
import {
  closeSync,
  constants,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  type Stats,
  writeFileSync,
} from "node:fs"
import { basename, dirname, join } from "node:path"
import { Header, type HeaderData, Pax } from "tar"
import * as System from "./system.ts"

const BLOCK = 512

const orGone = <A>(look: () => A): A | undefined => {
  try {
    return look()
  } catch (error) {
    if (
      error instanceof Error &&
      "code" in error &&
      ["ENOENT", "ENOTDIR", "ELOOP", "EINVAL", "ENXIO"].includes(`${error.code}`)
    )
      return undefined
    throw error
  }
}

export const statusOf = (path: string): Stats | undefined => orGone(() => lstatSync(path))

export const namesIn = (folder: string): ReadonlyArray<string> =>
  orGone(() => readdirSync(folder).toSorted()) ?? []

export class Writer {
  readonly #fd: number
  readonly #maxBytes: number
  readonly #hash = createHash("sha256")
  readonly #chunk = Buffer.alloc(1024 * 1024)
  readonly #namesByInode = new Map<number, string>()
  readonly #attributes: Array<readonly [path: string, name: string, base64: string]> = []
  #bytes = 0
  #entries = 0

  constructor(fd: number, maxBytes: number) {
    this.#fd = fd
    this.#maxBytes = maxBytes
  }

  /** Adds `path` as `name`, with all beneath it that `wanted` accepts. A folder with an empty name gets no entry. */
  addTree(path: string, name: string, wanted: (path: string) => boolean = () => true): void {
    const status = statusOf(path)
    if (status === undefined) return
    if (name !== "" && wanted(path)) this.#add(path, name, status)
    if (status.isDirectory())
      for (const child of namesIn(path)) this.addTree(join(path, child), join(name, child), wanted)
  }

  /** Gives the hash of all but the times and the owners. */
  finish(): string {
    if (this.#attributes.length > 0) {
      const json = Buffer.from(JSON.stringify(this.#attributes))
      this.#header({ path: System.ATTRIBUTES, type: "File", size: json.length })
      writeFileSync(this.#fd, Buffer.concat([json, Buffer.alloc(-json.length & (BLOCK - 1))]))
    }
    writeFileSync(this.#fd, Buffer.alloc(2 * BLOCK))
    return this.#hash.digest("hex")
  }

  #add(source: string, path: string, status: Stats): void {
    // Such a name would be read as a mark, and so cannot be stored.
    if (basename(path).startsWith(System.WHITEOUT)) return
    const { uid, gid, mtime, size, ino, nlink } = status
    const common = { path, mode: status.mode & 0o7777, uid, gid, mtime }
    const attributes = System.attributesOf(source)
    for (const [name, value] of attributes)
      if (System.isKept(name)) this.#attributes.push([path, name, value.toString("base64")])
    const twin = nlink > 1 ? this.#namesByInode.get(ino) : undefined

    if (status.isDirectory()) {
      this.#header({ ...common, type: "Directory" })
      if (`${attributes.get(System.OPAQUE_ATTRIBUTE)}` === "y")
        this.#header({ path: join(path, System.OPAQUE), type: "File" })
    } else if (status.isCharacterDevice()) {
      if (status.rdev === 0)
        this.#header({ path: join(dirname(path), System.WHITEOUT + basename(path)), type: "File" })
    } else if (status.isSymbolicLink()) {
      const linkpath = orGone(() => readlinkSync(source))
      if (linkpath !== undefined) this.#header({ ...common, type: "SymbolicLink", linkpath })
    } else if (status.isFIFO()) {
      this.#header({ ...common, type: "FIFO" })
    } else if (twin !== undefined) {
      this.#header({ ...common, type: "Link", linkpath: twin })
    } else if (status.isFile()) {
      const fd = orGone(() =>
        openSync(source, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK),
      )
      if (fd === undefined) return
      if (nlink > 1) this.#namesByInode.set(ino, path)
      this.#header({ ...common, type: "File", size })
      this.#content(fd, size)
      closeSync(fd)
    }
  }

  #header(given: HeaderData): void {
    const data = { size: 0, mode: 0o644, mtime: new Date(0), ...given }
    if (++this.#entries > System.MAX_ENTRIES)
      throw new System.Refused(`it has more than ${System.MAX_ENTRIES} entries`)
    if ((this.#bytes += BLOCK + data.size) > this.#maxBytes)
      throw new System.Refused(`with ${data.path} it has more than ${this.#maxBytes} bytes`)
    this.#hash.update(JSON.stringify([data.path, data.type, data.mode, data.size, data.linkpath]))
    const [header, block] = [new Header(data), Buffer.alloc(BLOCK)]
    if (header.encode(block)) writeFileSync(this.#fd, new Pax(data).encode())
    writeFileSync(this.#fd, block)
  }

  #content(fd: number, size: number): void {
    for (let done = 0; done < size;) {
      const part = this.#chunk.subarray(0, Math.min(size - done, this.#chunk.length))
      const length = readSync(fd, part) || part.fill(0).length
      this.#hash.update(part.subarray(0, length))
      writeFileSync(this.#fd, part.subarray(0, length))
      done += length
    }
    writeFileSync(this.#fd, Buffer.alloc(-size & (BLOCK - 1)))
  }
}
