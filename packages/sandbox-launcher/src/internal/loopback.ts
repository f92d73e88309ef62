/** Has a server of the host's listen on a sandbox's loopback. See `native/launcher/loopback.h`. */
import { describeErrno } from "@eval-guard/base/Errno"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import type { Server } from "node:net"
import { say } from "./phrases.ts"
import { type Site, unavailable } from "./site.ts"

export const listen = (
  site: Site,
  address: string,
  server: Server,
): Effect.Effect<number, SandboxUnavailable> =>
  Effect.suspend(() => {
    const listener = new Int32Array(1)
    const port = site.native.listen(address, listener)
    if (port < 0)
      return unavailable(site, say.cannotListen({ reason: describeErrno(port).reason }), say.runDoctor)
    server.listen({ fd: listener[0] })
    return Effect.succeed(port)
  })
