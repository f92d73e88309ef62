/** Tar archives entry by entry, so that they can hold what no archiver would write. */
import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import { readFileSync } from "node:fs"
import { Header } from "tar"

/** Each value is a file's content, or the fields of an entry's header. A list of pairs may repeat a path. */
export const tarOf = (entries) =>
  Buffer.concat([
    ...(Array.isArray(entries) ? entries : Object.entries(entries)).flatMap(([path, entry]) => {
      const { content = "", ...fields } =
        typeof entry === "string" || entry instanceof Buffer ? { content: entry } : entry
      const [body, block] = [Buffer.from(content), Buffer.alloc(512)]
      new Header({
        path,
        type: "File",
        mode: 0o755,
        size: body.length,
        mtime: new Date(0),
        ...fields,
      }).encode(block)
      return [block, body, Buffer.alloc(-body.length & 511)]
    }),
    Buffer.alloc(1024),
  ])

export const folder = (mode = 0o755) => ({ type: "Directory", mode })
export const link = (linkpath) => ({ type: "SymbolicLink", linkpath })

export const digestOf = (bytes) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`

export const ARCHITECTURE = process.arch === "x64" ? "amd64" : process.arch

/** A root with a shell and its usual programs, and with neither Node nor Python. */
export const busyboxLayer = () => {
  const [program, ...names] = `${execFileSync("sh", ["-c", "command -v busybox; busybox --list"])}`
    .trim()
    .split("\n")
  return tarOf({
    ...Object.fromEntries(names.map((name) => [`bin/${name}`, link("busybox")])),
    "bin/busybox": readFileSync(program),
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nada:x:1000:1000::/tmp:/bin/sh\n",
    "etc/group": "root:x:0:\nada:x:1000:\n",
    "usr/bin/env": link("/bin/env"),
    root: folder(0o700),
    tmp: folder(0o1777),
  })
}

/** As `docker save` writes it. */
export const savedImage = (name, layers) =>
  tarOf({
    "manifest.json": JSON.stringify([
      { Config: "config.json", RepoTags: [name], Layers: layers.map((_, index) => `${index}/layer.tar`) },
    ]),
    "config.json": JSON.stringify({
      architecture: ARCHITECTURE,
      os: "linux",
      config: {},
      rootfs: { type: "layers", diff_ids: layers.map(digestOf) },
    }),
    ...Object.fromEntries(layers.map((layer, index) => [`${index}/layer.tar`, layer])),
  })
