import * as Images from "@eval-guard/images/Images"
import * as Effect from "effect/Effect"
import { join } from "node:path"
import { expect, test } from "vitest"
import { writeTree } from "../../../test/support/files.ts"
import { allowDownloadsFrom, BUSYBOX, inContainer, loadBase } from "../../../test/support/images.ts"
import { savedImage, tarOf } from "../../../test/support/layerArchives.js"
import { inWorld } from "../../../test/support/layers.ts"
import { serve } from "../../../test/support/servers.ts"

const build = ({ root }, Dockerfile: string, files = {}) =>
  Images.build({ context: writeTree(join(root, "context"), { Dockerfile, ...files }), timeoutSeconds: 60 })

const STAGES = `ARG BASE=base:1
FROM \${BASE} AS Maker
ARG WORD=made
RUN <<END
echo $WORD > /made
END

FROM localhost:0/never-pulled AS unused

FROM scratch
COPY --from=base:1 /bin /bin
ENV A="one two" \\
    # a comment within an instruction
    B=\${MISSING:-three}
WORKDIR /srv
WORKDIR app
COPY --from=maker /made .
COPY ["a b", "renamed"]
COPY --chmod=700 notes/ ./notes/
ADD bundle.tar unpacked/
RUN ["sh", "-c", "rm /bin/vi; echo $A/$B > seen"]
CMD ["ignored"]
`

test(
  "stages, scratch, arguments, heredocs and each kind of copy, from a file as Windows saves it",
  inWorld(function* (world) {
    yield* loadBase(world)
    const files = {
      "a b": "spaced\n",
      "notes/kept": "",
      "notes/left.log": "",
      ".dockerignore": "**/*.log\r\n",
      "bundle.tar": tarOf({ inner: "" }),
    }
    const image = yield* build(world, `\ufeff${STAGES.replaceAll("\n", "\r\n")}`, files)
    const seen = yield* inContainer(
      image,
      "pwd; cat made renamed seen; stat -c '%n %a' notes/* unpacked/*; test -e /bin/vi || echo gone",
    )
    expect(seen.split("\n")).toEqual([
      "/srv/app",
      "made",
      "spaced",
      "one two/three",
      "notes/kept 700",
      "unpacked/inner 755",
      "gone",
    ])
  }),
)

test(
  "a step is done once, until something before it changes, and reaches no host that is not public or allowed",
  inWorld(function* (world) {
    yield* loadBase(world)
    const server = yield* Effect.promise(() => serve((_, response) => response.end()))
    const text = `FROM base:1\nRUN wget -q -O- ${server.url}/first\nCOPY file /\nRUN wget -q -O- ${server.url}/second`
    expect((yield* Effect.flip(build(world, text, { file: "1" }))).message).toContain("line 2")
    expect(server.requests).toEqual([])

    yield* allowDownloadsFrom(server)
    const digests = []
    for (const files of [{ file: "1" }, { unused: "" }, { file: "2" }])
      digests.push((yield* build(world, text, files)).digest)
    expect(server.requests.map(({ url }) => url)).toEqual(["/first", "/second", "/second"])
    expect(digests.map((digest) => digests.indexOf(digest))).toEqual([0, 0, 2])
  }),
)

test(
  "what cannot be built is named with its line",
  inWorld(function* (world) {
    yield* loadBase(world)
    for (const [text, words] of [
      ["RUN true", "must begin with FROM"],
      ["FROM --platform=linux/s390x base:1", "it is for linux/s390x"],
      [
        "FROM base:1\n\nRUN echo why; exit 3",
        "line 3 (RUN echo why; exit 3): it exited with status 3:\n  | why",
      ],
      ["FROM base:1\nRUN --mount=type=secret,id=key true", "--mount=type=secret,id=key is not supported"],
      ["FROM base:1\nRUN <<END\ntrue\nEND \n", "line 2 (RUN <<END): its heredoc never ends"],
      ["FROM base:1\rRUN <<END\rexit 4\rEND\r", "line 2 (RUN <<END): it exited with status 4"],
      ["FROM base:1\nRUN cat << END\ntrue\n END\n", "its heredoc never ends"],
      ["FROM base:1\nRUN cat << END\nRUN exit 5", "line 3 (RUN exit 5): it exited with status 5"],
      ["FROM base:1\nONBUILD RUN true", "this instruction is not supported"],
      ["FROM base:1\nADD https://example.org/file /", "download with RUN"],
    ])
      expect((yield* Effect.flip(build(world, text))).message).toContain(words)
  }),
)

test(
  "root in an image owns its files, binds low ports and starts the entrypoint, but cannot mount",
  inWorld(function* (world) {
    yield* loadBase(world)
    const image = yield* build(
      world,
      `FROM base:1\nENTRYPOINT ["sh", "-c", "echo up > /tmp/index.html; httpd -h /tmp; exec \\"$@\\"", "-"]`,
    )
    const script =
      "chmod 0 /etc/group && echo >> /etc/group && chown ada /tmp && wget -q -O- http://localhost/; mount -t tmpfs none /tmp 2>/dev/null || echo refused"
    expect(yield* inContainer(image, script)).toBe("up\nrefused")
  }),
)

test(
  "an image is built anew once the name of its base means another",
  inWorld(function* (world) {
    for (const version of ["first", "second"]) {
      writeTree(world.root, { "base.tar": savedImage("base:1", [BUSYBOX, tarOf({ [version]: "" })]) })
      yield* Images.load(join(world.root, "base.tar"))
      expect(yield* inContainer(yield* build(world, "FROM base:1"), `ls /${version}`)).toBe(`/${version}`)
    }
  }),
)
