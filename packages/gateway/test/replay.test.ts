import * as Cache from "@eval-guard/base/Cache"
import * as Storage from "@eval-guard/base/Storage"
import * as Downloads from "@eval-guard/gateway/Downloads"
import { bodyKey } from "@eval-guard/gateway/Recording"
import * as Effect from "effect/Effect"
import { createHash } from "node:crypto"
import { once } from "node:events"
import { join } from "node:path"
import { expect, test } from "vitest"
import { inWorld } from "../../../test/support/layers.ts"
import { start } from "../../../test/support/processes.ts"

const FETCH = `import sys, urllib.request
for url in sys.argv[1:]:
    try: print(urllib.request.urlopen(url).read().decode())
    except urllib.error.HTTPError as error: print(error.code)`

const listen = (server) =>
  Effect.promise(() => once(server.listen(0, "127.0.0.1"), "listening").then(() => server.address().port))

test(
  "a strict client gets a recorded answer over TLS, and a miss is listed",
  inWorld(function* () {
    const [recorded, missing] = ["https://tools.invalid/install.sh", "https://tools.invalid/other"]
    yield* Cache.folder(bodyKey("one"), (folder) => Storage.replace(join(folder, "body"), "recorded"))
    const key = `GET ${recorded} ${createHash("sha256").update("undefined\n").digest("hex").slice(0, 16)}`
    const downloads = yield* Downloads.openRecorded({
      isOpen: false,
      answers: new Map([[key, { status: 200, headers: {}, body: "one" }]]),
    })

    const env = {
      ...(yield* downloads.serve({ listen })),
      PATH: process.env.PATH,
      SSL_CERT_FILE: join(downloads.folder, "authorities.pem"),
    }
    const { stdout, stderr } = yield* Effect.promise(
      () => start(["python3", "-c", FETCH, recorded, missing], { env }).finished,
    )
    expect([stdout, downloads.missed()], stderr).toEqual(["recorded\n404\n", [missing]])
  }),
)
