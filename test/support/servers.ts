/** Remote servers for the tests, on loopback ports of their own. */
import { spawn } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"
import { createServer, request, type RequestListener } from "node:http"
import { join } from "node:path"
import { onTestFinished } from "vitest"
import { repository } from "./files.ts"

const WHEELS = join(repository, ".tools", "wheels")

/** Serves until `stop`, and notes the address and the credentials of each request. */
export const openServer = async (handle: RequestListener) => {
  const requests: Array<{ url: string; credentials?: string }> = []
  const server = createServer((incoming, response) => {
    const basic = incoming.headers["proxy-authorization"]?.replace("Basic ", "")
    requests.push({ url: incoming.url ?? "", credentials: basic && atob(basic) })
    handle(incoming, response)
  })
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve))
  const address = server.address()
  const host = `127.0.0.1:${typeof address === "object" ? address?.port : 0}`
  const stop = () => {
    server.close()
    server.closeAllConnections()
  }
  return { host, url: `http://${host}`, requests, stop }
}

/** As `openServer`, until the test ends. */
export const serve = async (handle: RequestListener) => {
  const server = await openServer(handle)
  onTestFinished(server.stop)
  return server
}

export const silence: RequestListener = () => {}

export const packageIndex: RequestListener = ({ url = "" }, response) => {
  const wheels = readdirSync(WHEELS).filter((name) => name.endsWith(".whl"))
  const wheel = wheels.find((name) => url === `/files/${name}`)
  if (wheel !== undefined) return void response.end(readFileSync(join(WHEELS, wheel)))
  response.setHeader("content-type", "text/html")
  response.end(`<!doctype html>${wheels.map((name) => `<a href="/files/${name}">${name}</a>`).join("")}`)
}

/** Git's own smart HTTP, for the repositories in `folder`. */
export const gitRemote =
  (folder: string): RequestListener =>
  (incoming, response) => {
    const { pathname, search } = new URL(incoming.url ?? "", "http://remote")
    const backend = spawn("git", ["http-backend"], {
      env: {
        PATH: process.env.PATH,
        GIT_PROJECT_ROOT: folder,
        GIT_HTTP_EXPORT_ALL: "1",
        GIT_PROTOCOL: `${incoming.headers["git-protocol"] ?? ""}`,
        REQUEST_METHOD: incoming.method,
        CONTENT_TYPE: incoming.headers["content-type"],
        PATH_INFO: pathname,
        QUERY_STRING: search.slice(1),
      },
    })
    incoming.pipe(backend.stdin)
    const chunks: Array<Buffer> = []
    backend.stdout.on("data", (chunk) => chunks.push(chunk))
    backend.on("close", () => {
      const reply = Buffer.concat(chunks)
      const bodyStart = reply.indexOf("\r\n\r\n") + 4
      const type = /Content-Type: (.*)\r/.exec(reply.subarray(0, bodyStart).toString())?.[1] ?? "text/plain"
      response.setHeader("content-type", type).end(reply.subarray(bodyStart))
    })
  }

/** An HTTP proxy that reaches only the given servers. */
export const proxyTo =
  (...servers: Array<{ host: string }>): RequestListener =>
  (incoming, response) => {
    const { url = "", method, headers } = incoming
    if (!servers.some(({ host }) => url.startsWith(`http://${host}/`)))
      return void response.writeHead(502).end()
    const onward = request(url, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
    )
    incoming.pipe(onward.on("error", () => response.destroy()))
  }
