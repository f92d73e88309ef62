import * as Effect from "effect/Effect"
import * as Images from "eval-guard/Images"
import { UsageError } from "../failure.ts"
import * as Flags from "../flags.ts"
import { guardServices } from "../guardLayers.ts"
import { define } from "../subcommand.ts"
import { columns, report } from "../terminal.ts"

const short = (digest: string): string => digest.slice("sha256:".length).slice(0, 12)

const renderList = (all: ReadonlyArray<Images.Listed>): string =>
  all.length === 0
    ? "There are no images."
    : columns([
        ["NAME", "DIGEST", "LAYERS", "LAST USED"],
        ...all.map(({ name, digest, layers, usedAt }) => [
          name,
          short(digest),
          `${layers}`,
          usedAt.slice(0, 10),
        ]),
      ])

const store = (
  json: boolean,
  storing: Effect.Effect<ReadonlyArray<Images.Image>, Images.Failure, Images.Needs>,
) =>
  Effect.flatMap(Effect.scoped(storing), (stored) =>
    report(
      json,
      stored.map(({ name, digest }) => ({ name, digest })),
      (rows) => columns(rows.map(({ name, digest }) => [name, digest])),
    ),
  ).pipe(Effect.provide(guardServices()))

export const images = define({
  name: "images",
  inputs: { words: Flags.words, json: Flags.json },
  synopsis: "[list | pull NAME... | load FILE [NAME] | remove NAME...]",
  summary: "List, pull, load and remove the images of tasks.",
  details:
    "A task pulls what it lacks by itself, so `pull` serves to follow a tag that has moved.\n`load` takes an OCI or `docker save` archive. `remove` also takes the start of a digest.",
  examples: [
    "images",
    "images pull debian:13",
    "images load ./image.tar my-image:1",
    "images remove debian:13",
  ],
  run: ({ words: [action = "list", ...rest], json }) =>
    Effect.gen(function* () {
      const [first, second, extra] = rest
      if (action === "list" && first === undefined) yield* report(json, yield* Images.list, renderList)
      else if (action === "pull" && first !== undefined)
        yield* store(
          json,
          Effect.forEach(rest, (name) => Images.pull(name, { refresh: true })),
        )
      else if (action === "load" && first !== undefined && extra === undefined)
        yield* store(json, Images.load(first, second))
      else if (action === "remove" && first !== undefined)
        yield* report(
          json,
          (yield* Effect.forEach(rest, Images.remove)).flat(),
          (names) => `Removed ${names.join(", ")}.`,
        )
      else
        return yield* new UsageError({
          message: "Give list, pull NAME, load FILE or remove NAME. See `eval-guard images --help`.",
        })
      return 0
    }),
})
