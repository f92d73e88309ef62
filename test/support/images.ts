/** A scripted registry with small images, and Harbor tasks that start from them. */
import { Settings } from "@eval-guard/core/Settings"
import * as Policy from "@eval-guard/core/Policy"
import * as Containers from "@eval-guard/images/Containers"
import * as Images from "@eval-guard/images/Images"
import * as Effect from "effect/Effect"
import { execFileSync } from "node:child_process"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { type World, writeTree } from "./files.ts"
import { ARCHITECTURE, busyboxLayer, digestOf, savedImage } from "./layerArchives.js"
import { serve } from "./servers.ts"

export const BUSYBOX = busyboxLayer()

/** Asks for a token, and sends each blob from another address, as the large registries do. */
export const startRegistry = async () => {
  const blobs = new Map<string, Buffer>()
  const hooks = { send: (bytes, response) => void response.end(bytes) }
  const storage = await serve(({ url, headers }, response) =>
    headers.authorization ? response.writeHead(400).end() : hooks.send(blobs.get(url.slice(1)), response),
  )
  const registry = await serve(({ url, headers }, response) => {
    if (url.startsWith("/token")) return response.end('{"token":"granted"}')
    if (headers.authorization !== "Bearer granted")
      return response
        .writeHead(401, { "www-authenticate": `Bearer realm="${registry.url}/token",service="test"` })
        .end()
    const [, name, kind, version] = /^\/v2\/(.*)\/(manifests|blobs)\/(.*)$/.exec(url)
    const found = blobs.get(version) ?? blobs.get(`${name}:${version}`)
    if (found === undefined) return response.writeHead(404).end()
    return kind === "blobs"
      ? response.writeHead(307, { location: `${storage.url}/${version}` }).end()
      : response.end(found)
  })
  const put = (value) => {
    const bytes = value instanceof Buffer ? value : Buffer.from(JSON.stringify(value))
    blobs.set(digestOf(bytes), bytes)
    return { digest: digestOf(bytes), size: bytes.length }
  }
  const push = (
    name: string,
    layers: Array<Buffer>,
    { config = {}, architectures = ["s390x", ARCHITECTURE] } = {},
  ) => {
    const manifests = architectures.map((architecture) => ({
      ...put({ config: put({ architecture, os: "linux", config }), layers: layers.map(put) }),
      platform: { os: "linux", architecture },
    }))
    const { digest } = put({ manifests })
    blobs.set(name, blobs.get(digest))
    return { name: `${registry.host}/${name}`, digest }
  }
  return { ...registry, storage, blobs, hooks, push }
}

export const writeBase = ({ root }: World): string => {
  writeFileSync(join(root, "base.tar"), savedImage("base:1", [BUSYBOX]))
  return join(root, "base.tar")
}

export const loadBase = (world: World) => Images.load(writeBase(world))

/** Gives all that a script prints in a new container. */
export const inContainer = (image, script: string, command = {}) =>
  Containers.start(image).pipe(
    Effect.flatMap(({ run }) =>
      run({ argv: ["sh", "-c", `exec 2>&1; ${script}`], maxOutputBytes: 100_000, ...command }),
    ),
    Effect.map(({ stdout }) => `${stdout}`.trim()),
    Effect.scoped,
    Effect.provide(Policy.layer),
  )

export const allowDownloadsFrom = ({ host }) =>
  Effect.flatMap(Settings, (settings) => settings.update({ downloadHosts: [host] }))

/** The files of a task whose image also has this machine's bash and glibc. */
export const withBash = (moreLines = "") => {
  const paths = `${execFileSync("ldd", ["/bin/bash"])}`.match(/\/\S+(?= \()/g)
  const libc = paths.find((path) => path.endsWith("/libc.so.6"))
  paths.push(...["m.so.6", "dl.so.2", "pthread.so.0", "rt.so.1"].map((name) => libc.replace("c.so.6", name)))
  return {
    ...Object.fromEntries(
      ["/bin/bash", ...paths].map((path) => [`environment/root${path}`, readFileSync(path)]),
    ),
    "environment/Dockerfile": `FROM base:1\nCOPY --chmod=755 root /\n${moreLines}`,
  }
}

export const rewardIf = (condition: string) =>
  `#!/bin/sh\nif ${condition}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n`

/** Asks for /app/answer to hold 42. A file given as `undefined` is left out. */
export const harborTask = (
  world: World,
  changes: Record<string, string | Uint8Array | undefined> = {},
  id = "boxed",
) => {
  const files = {
    "task.toml": 'schema_version = "1.4"\nartifacts = []\n[metadata]\nauthor = "Ada"\n',
    "instruction.md": "Put 42 into answer.\n",
    "environment/Dockerfile": "FROM base:1\nWORKDIR /app\n",
    "tests/test.sh": rewardIf('[ "$(cat answer)" = 42 ]'),
    "solution/solve.sh": "#!/bin/sh\necho 42 > answer\n",
    ...changes,
  }
  return writeTree(
    join(world.root, "tasks", id),
    Object.fromEntries(Object.entries(files).filter(([, content]) => content !== undefined)),
  )
}
