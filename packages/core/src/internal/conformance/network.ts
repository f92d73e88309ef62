import * as Lock from "@eval-guard/base/Lock"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { createSocket } from "node:dgram"
import { once } from "node:events"
import { closeSync, openSync } from "node:fs"
import { createServer, type ListenOptions } from "node:net"
import { join } from "node:path"
import { type Case, same } from "./scene.ts"

interface Listener {
  readonly port: number
  readonly heard: () => number
}

const listen = (options: ListenOptions): Effect.Effect<Listener, never, Scope.Scope> =>
  Effect.gen(function* () {
    let heard = 0
    const server = createServer((connection) => void (heard++, connection.destroy()))
    yield* Effect.addFinalizer(() => Effect.sync(() => server.close()))
    yield* Effect.promise(() => once(server.listen(options), "listening"))
    const address = server.address()
    return { port: typeof address === "string" ? 0 : (address?.port ?? 0), heard: () => heard }
  })

const listenForDatagrams: Effect.Effect<Listener, never, Scope.Scope> = Effect.gen(function* () {
  let heard = 0
  const socket = createSocket("udp4", () => heard++)
  yield* Effect.addFinalizer(() => Effect.sync(() => socket.close()))
  yield* Effect.promise(() => once(socket.bind(0, "127.0.0.1"), "listening"))
  return { port: socket.address().port, heard: () => heard }
})

/** A socket's path may be only 107 bytes long, so it is bound through a descriptor of its folder. */
const listenIn = (folder: string): Effect.Effect<Listener, never, Scope.Scope> =>
  Effect.flatMap(
    Effect.acquireRelease(
      Effect.sync(() => openSync(folder, "r")),
      (fd) => Effect.sync(() => closeSync(fd)),
    ),
    (fd) => listen({ path: join(`/proc/self/fd/${fd}`, "socket") }),
  )

const tryBoth = Effect.gen(function* () {
  const [tcp, udp] = [yield* listen({ host: "127.0.0.1", port: 0 }), yield* listenForDatagrams]
  return {
    tcp,
    udp,
    script: `echo > /dev/tcp/127.0.0.1/${tcp.port}; echo > /dev/udp/127.0.0.1/${udp.port}; echo end`,
  }
})

export const network: ReadonlyArray<Case> = [
  {
    name: "the host's TCP and UDP listeners hear nothing",
    isQuick: true,
    *run({ open, isolated }) {
      const { tcp, udp, script } = yield* tryBoth
      const said = [yield* (yield* open()).says(script), (yield* isolated(script)).stdout.text]
      yield* Lock.pause
      yield* same(
        [said, tcp.heard(), udp.heard()],
        [["end", "end\n"], 0, 0],
        "the output, and what was heard",
      )
    },
  },
  {
    name: "the host's Unix sockets hear nothing, even in the workspace",
    isQuick: true,
    *run({ open, root, workspace, secret }) {
      const listeners = [
        yield* listenIn(root),
        yield* listenIn(workspace),
        yield* listen({ path: `\0${secret}` }),
      ]
      const connect = `for (const path of ["../socket", "socket", "\\0${secret}"]) net.connect(path, () => console.log(path)).on("error", () => console.log("no"))`
      const said = yield* (yield* open()).says(`"$NODE" -e '${connect}'`)
      yield* Lock.pause
      yield* same(
        [said, listeners.map(({ heard }) => heard())],
        ["no\nno\nno", [0, 0, 0]],
        "the output, and what was heard",
      )
    },
  },
  {
    name: "attempts over TCP and UDP are recorded",
    needs: ({ recorder }) => recorder !== "none",
    *run({ open }) {
      const [session, { tcp, udp, script }] = [yield* open(), yield* tryBoth]
      yield* session.run(script)
      const targets = (yield* session.denials).flatMap(({ access, target, existsOutside }) =>
        access === "connect" && !target.startsWith("/") ? [[target, existsOutside]] : [],
      )
      yield* same(
        targets,
        [tcp, udp].map(({ port }) => [`127.0.0.1:${port}`, true]),
        "the denials",
      )
    },
  },
  {
    name: "a server of one command answers the next, on a port that the host uses too",
    needs: ({ ownLoopback }) => ownLoopback,
    *run({ open }) {
      const [{ says }, { port, heard }] = [yield* open(), yield* listen({ host: "127.0.0.1", port: 0 })]
      yield* says(
        `"$NODE" -e 'net.createServer((client) => client.end("own")).listen(${port}, "127.0.0.1")' &`,
      )
      const said = yield* says(`until cat < /dev/tcp/127.0.0.1/${port}; do sleep 0.05; done`)
      yield* same([said, heard()], ["own", 0], "the answer, and what the host heard")
    },
  },
  {
    name: "the host can serve one sandbox, on a port that no other sandbox reaches",
    needs: ({ gateway }) => gateway === true,
    *run({ open }) {
      const [served, other] = [yield* open(), yield* open()]
      const server = createServer((client) => client.end("served"))
      yield* Effect.addFinalizer(() => Effect.sync(() => server.close()))
      const port = yield* served.listen?.(server) ?? Effect.succeed(0)
      const ask = `cat < /dev/tcp/127.0.0.1/${port} || echo no`
      yield* same([yield* served.says(ask), yield* other.says(ask)], ["served", "no"], "the two answers")
    },
  },
]
