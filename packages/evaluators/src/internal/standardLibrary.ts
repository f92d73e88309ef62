/** Checks that a built project uses only the C++ standard library. */
import * as Paths from "@eval-guard/base/Paths"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Storage from "@eval-guard/base/Storage"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import { relative, resolve } from "node:path"
import { setImmediate } from "node:timers/promises"
import { type Broken, type Isolation, NoVerdict } from "../Kind.ts"
import { mayBeMachine } from "./blame.ts"
import { blameSubmission, type Project } from "./cmake.ts"
import { say as operators } from "./operators/phrases.ts"
import { say } from "./phrases.ts"
import { obituary } from "./quote.ts"

const MAX_REPORTED = 100
const MAX_SOURCE_BYTES = 16 * 1024 * 1024
/** A build writes its own dependency files. These bounds keep the work on them short, whatever they hold. */
const [MAX_RULE_BYTES, MAX_OPENED_FILES] = [1024 * 1024, 20_000]

const C_HEADERS =
  `assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal stdalign
  stdarg stdbool stddef stdint stdio stdlib string tgmath time uchar wchar wctype`.split(/\s+/)

const CXX_HEADERS =
  `algorithm any array atomic bitset charconv chrono codecvt complex condition_variable deque
  exception execution filesystem forward_list fstream functional future initializer_list iomanip ios iosfwd
  iostream istream iterator limits list locale map memory memory_resource mutex new numeric optional ostream
  queue random ratio regex scoped_allocator set shared_mutex sstream stack stdexcept streambuf string
  string_view strstream system_error thread tuple type_traits typeindex typeinfo unordered_map unordered_set
  utility valarray variant vector bits/stdc++.h`.split(/\s+/)

const STANDARD_HEADERS = new Set([...CXX_HEADERS, ...C_HEADERS.flatMap((name) => [`c${name}`, `${name}.h`])])
const INTRINSICS_HEADER = /^(\w*intrin|arm_\w+|cpuid|mm_malloc)\.h$/

const isStandard = (header: string): boolean => STANDARD_HEADERS.has(header) || INTRINSICS_HEADER.test(header)

const INCLUDE = /^[ \t]*#[ \t]*include[ \t]*[<"]([\w./+-]{1,200})[>"]/gm

/** The names by which an `#include` may have reached a file: `mman.h`, `sys/mman.h`, and so on. */
const spellings = (path: string): ReadonlyArray<string> =>
  path
    .split("/")
    .slice(-8)
    .map((_, i, parts) => parts.slice(i).join("/"))

/** A small file is read synchronously, so the event loop gets a turn before each. */
const readSource = (path: string, maxBytes: number): Effect.Effect<string, Broken | NoVerdict> =>
  Effect.promise(() => setImmediate()).pipe(
    Effect.zipRight(Storage.readBytes(path, { maxBytes })),
    Effect.map(String),
    blameSubmission,
  )

/** The files that a compiler's `.d` file lists, which is a Make rule. */
const prerequisites = (rule: string): ReadonlyArray<string> =>
  (rule.match(/(?:\\ |[^\s\\]){1,1024}/g) ?? [])
    .slice(1, MAX_OPENED_FILES)
    .map((word) => word.replaceAll("\\ ", " "))

/**
 * A sentence for each header that the project includes from outside itself and the standard library. It goes
 * by what the compiler opened, so that neither an unused file nor a dead `#if` branch counts. It cannot tell
 * copied code from original, and a build that deletes its `.d` files escapes it.
 */
export const foreignHeaders = ({
  root,
  files,
}: Project): Effect.Effect<ReadonlyArray<Phrase>, Broken | NoVerdict> =>
  Effect.gen(function* () {
    const opened = new Set<string>()
    for (const file of files) {
      if (!file.endsWith(".o.d") || opened.size > MAX_OPENED_FILES) continue
      for (const path of prerequisites(yield* readSource(file, MAX_RULE_BYTES)))
        opened.add(resolve(root, "build", path))
    }
    const own = [...opened].filter((path) => files.has(path))
    const ownNames = new Set(own.flatMap(spellings))
    const outsideNames = new Set([...opened].filter((path) => !Paths.isWithin(path, root)).flatMap(spellings))
    const isForeign = (header: string): boolean =>
      outsideNames.has(header) && !ownNames.has(header) && !isStandard(header)

    const sentences = new Map<string, Phrase>()
    for (const file of own.toSorted()) {
      const name = relative(root, file).replace(/\p{Cc}/gu, "?")
      for (const [, header = ""] of (yield* readSource(file, MAX_SOURCE_BYTES)).matchAll(INCLUDE)) {
        if (sentences.size < MAX_REPORTED && isForeign(header))
          sentences.set(`${name} ${header}`, say.foreignHeader({ name, header }))
      }
    }
    return [...sentences.values()]
  })

const STANDARD_LIBRARY = /^(lib(c|m|pthread|stdc\+\+|gcc_s|atomic|mvec)|ld-linux[\w-]*)\.so\b/

/** A sentence for each shared library beyond the standard one that a built program needs, such as OpenMP's. */
export const foreignLibraries = (
  isolation: Isolation,
  { root }: Project,
  program: string,
): Effect.Effect<ReadonlyArray<Phrase>, NoVerdict | SandboxUnavailable> =>
  Effect.gen(function* () {
    const outcome = yield* isolation.run({
      argv: ["readelf", "--dynamic", program],
      cwd: root,
      readOnly: [root],
    })
    if (mayBeMachine(outcome)) {
      const ending = obituary(outcome, outcome.stderr)
      return yield* new NoVerdict({ reason: operators.librariesUnknown({ program, ending }) })
    }
    return [...outcome.stdout.text.matchAll(/\(NEEDED\).{1,80}\[([\w.+-]{1,200})\]/g)]
      .flatMap(([, library = ""]) =>
        STANDARD_LIBRARY.test(library) ? [] : [say.foreignLibrary({ program, library })],
      )
      .slice(0, MAX_REPORTED)
  })
