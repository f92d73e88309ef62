import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import * as Containers from "eval-guard/Containers"
import * as Decoding from "eval-guard/Decoding"
import * as Images from "eval-guard/Images"
import { createInterface } from "node:readline"
import { UsageError } from "../failure.ts"
import { guardServices } from "../guardLayers.ts"
import { define } from "../subcommand.ts"
import { printExactly } from "../terminal.ts"

const MAX_OUTPUT_BYTES = 128 * 1024 ** 2
const BUILD_SECONDS = 3600

const { optional, String: Text } = Schema
const Variables = optional(Schema.Record({ key: Text, value: Text }))
const Positive = optional(Schema.Positive)

const Start = Schema.Struct({
  image: optional(Text),
  context: optional(Text),
  dockerfile: optional(Text),
  hosts: optional(Schema.Union(Schema.Literal("public"), Schema.Array(Text))),
  env: Variables,
  memoryMegabytes: Positive,
})

const Request = Schema.Struct({
  id: Schema.Int,
  argv: Schema.NonEmptyArray(Text),
  cwd: optional(Text),
  env: Variables,
  user: optional(Text),
  input: optional(Text),
  timeoutSeconds: Positive,
  maxOutputBytes: optional(Schema.Int.pipe(Schema.between(0, MAX_OUTPUT_BYTES))),
})

const decode = <A, I>(schema: Schema.Schema<A, I>, line: string): Effect.Effect<A, UsageError> =>
  Effect.mapError(
    Decoding.decode(Schema.parseJson(schema), line),
    (problem) => new UsageError({ message: `In a line of input, ${problem}.` }),
  )

const send = (value: object): Effect.Effect<void> => printExactly(`${JSON.stringify(value)}\n`)
const inBase64 = (bytes: Uint8Array): string => Buffer.from(bytes).toString("base64")

const start = ({ image, context, dockerfile: text, ...options }: typeof Start.Type) =>
  Effect.flatMap(
    image === undefined ? Images.build({ context, text, timeoutSeconds: BUILD_SECONDS }) : Images.pull(image),
    (found) => Effect.zipLeft(Containers.start(found, options), send({ digest: found.digest })),
  )

const answer = (
  { run }: Containers.Container,
  { id, input = "", maxOutputBytes = MAX_OUTPUT_BYTES, ...command }: typeof Request.Type,
) =>
  Effect.flatMap(
    run({ ...command, maxOutputBytes, input: Buffer.from(input, "base64") }),
    ({ stdout, stderr, ...ended }) =>
      send({ id, ...ended, stdout: inBase64(stdout), stderr: inBase64(stderr) }),
  )

export const container = define({
  name: "container",
  inputs: {},
  synopsis: "",
  summary: "Keep a container for another program, such as Harbor or Inspect AI.",
  details: "It reads and writes JSON Lines, as docs/providers.md says, and ends with its input.",
  examples: ["container < requests.jsonl"],
  run: () =>
    Effect.gen(function* () {
      const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]()
      const next = Effect.map(
        Effect.promise(() => lines.next()),
        ({ done, value }) => (done ? Option.none() : Option.some(value)),
      )
      const first = yield* Effect.orElseFail(
        Effect.flatten(next),
        () => new UsageError({ message: "The first line of input must name an image." }),
      )
      const started = yield* start(yield* decode(Start, first))
      const requests = Stream.mapEffect(
        Stream.repeatEffectOption(Effect.mapError(Effect.flatten(next), () => Option.none())),
        (line) => decode(Request, line),
      )
      yield* Stream.runDrain(
        Stream.mapEffect(requests, (request) => answer(started, request), {
          concurrency: "unbounded",
          unordered: true,
        }),
      )
      return 0
    }).pipe(Effect.scoped, Effect.provide(guardServices())),
})
