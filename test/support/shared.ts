/** What is slow to make and the same for all tests is made once in a run, by the first test that needs it. */
import * as Cache from "@eval-guard/base/Cache"
import { Locations } from "@eval-guard/base/Locations"
import * as Effect from "effect/Effect"
import { join } from "node:path"
import { SHARED } from "./files.ts"

/** The folder called `name`. One worker fills it, at a path that then changes, while the others wait. */
export const sharedFolder = (name: string, fill: (emptyFolder: string) => unknown) =>
  Cache.folder(name, (folder) => Effect.promise(async () => void (await fill(folder)))).pipe(
    Effect.scoped,
    Effect.provideService(Locations, { state: SHARED, cache: join(SHARED, "made") }),
    Effect.runPromise,
  )
