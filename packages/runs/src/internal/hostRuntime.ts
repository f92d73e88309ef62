/** Lends an image the host's Node or Python. Each starts through the host's own loader, and so needs nothing of the image. */
import { runOnHost } from "@eval-guard/base/HostCommand"
import * as Paths from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import { type ImageMount, OUR_FOLDER } from "@eval-guard/core/Sandbox"
import { shown } from "@eval-guard/images/Container"
import * as Effect from "effect/Effect"
import { symlink } from "node:fs/promises"
import { basename, dirname, join } from "node:path"

export interface Runtime {
  readonly mounts: ReadonlyArray<ImageMount>
  /** Takes the place of the command's first word. */
  readonly argv: ReadonlyArray<string>
}

const linesOf = (...argv: ReadonlyArray<string>): Effect.Effect<ReadonlyArray<string>> =>
  Effect.map(runOnHost({ argv, env: { PATH: process.env["PATH"] }, quiet: true }), ({ lines }) => lines)

/** `inside` is where the image sees the program. A static one has no loader. */
const loading = (program: string, inside: string): Effect.Effect<Runtime> =>
  Effect.map(linesOf("ldd", program), (lines) => {
    const libraries = lines.flatMap((line) => /(\/\S+) \(0x/.exec(line)?.[1] ?? []).map(Paths.real)
    const folders = [...new Set(libraries.map(dirname))].map((folder, index) =>
      shown(`libraries/${index}`, folder),
    )
    const loader = libraries.find((path) => basename(path).startsWith("ld-"))
    if (loader === undefined) return { mounts: [], argv: [inside] }
    const own = shown("loader", loader)
    return {
      mounts: [...folders, own],
      argv: [own.path, "--library-path", folders.map(({ path }) => path).join(":"), inside],
    }
  })

export const node: Effect.Effect<Runtime> = Effect.gen(function* () {
  const own = shown("runtime/node", process.execPath)
  const { mounts, argv } = yield* loading(process.execPath, own.path)
  return { mounts: [own, ...mounts], argv }
})

/** Rebuilds a virtual environment in `spare`, with the paths at which the image sees its parts. */
export const python = (
  environment: { readonly host: string; readonly inside: string },
  spare: string,
): Effect.Effect<Runtime, Storage.StorageError> =>
  Effect.gen(function* () {
    const program = Paths.real(join(environment.host, "bin", "python"))
    const library =
      (yield* linesOf(program, "-I", "-c", "import os; print(os.path.dirname(os.__file__))")).at(-1) ?? ""
    const [base, venv] = [shown("runtime/bin/python3", program), shown("venv", spare)]
    yield* Storage.replace(
      join(spare, "pyvenv.cfg"),
      `home = ${join(OUR_FOLDER, "runtime", "bin")}\ninclude-system-site-packages = false\n`,
    )
    yield* Storage.makeFolder(join(spare, "bin"))
    yield* Storage.attempt("write", spare, async () => {
      await symlink(base.path, join(spare, "bin", "python"))
      for (const name of ["lib", "lib64"]) await symlink(join(environment.inside, "lib"), join(spare, name))
    })
    const { mounts, argv } = yield* loading(program, join(venv.path, "bin", "python"))
    return {
      mounts: [
        base,
        venv,
        shown(join("runtime", basename(dirname(library)), basename(library)), library),
        ...mounts,
      ],
      argv,
    }
  })
