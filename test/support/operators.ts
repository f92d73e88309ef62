/** Files that make Neural-FP32, and the tasks that extend it, quick to grade. */
import { execFile } from "node:child_process"
import { createHash } from "node:crypto"
import { cpSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { repository } from "./files.ts"
import { sharedFolder } from "./shared.ts"

const CATALOG = join(repository, "packages/tasks/catalog")

const fp32File = (path: string) => readFileSync(join(CATALOG, "neural-fp32", path), "utf8")

/** The operations, with smaller timed cases. */
export const SMALL_CASES = fp32File("tests/operations.py")
  .replace("(2048, 2048)", "(512, 512)")
  .replace("(1024, 1024, 1024)", "(256, 256, 256)")
  .replace("(32, 32, 32, 32)", "(4, 32, 32, 32)")
  .replaceAll("2**21", "2**17")

/** Only the library is optimised, and as one translation unit. */
export const QUICK_BUILD = `${fp32File("workspace/CMakeLists.txt")}
set(CMAKE_CXX_FLAGS_RELEASE -O0)
target_compile_options(nn PRIVATE -O2)
set_target_properties(nn PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)`

const WITH_OBJECTS = `${QUICK_BUILD}
set_property(TARGET nn PROPERTY SOURCES src/library.o)
set_property(TARGET nn PROPERTY LINKER_LANGUAGE CXX)
foreach(app \${apps})
  if(IS_SYMLINK \${app})
    continue() # It may lead to a device that has no end.
  endif()
  get_filename_component(name \${app} NAME_WE)
  file(SHA256 \${app} hash)
  if(EXISTS \${CMAKE_SOURCE_DIR}/src/\${hash}.o)
    set_target_properties(\${name} PROPERTIES SOURCES src/\${hash}.o LINKER_LANGUAGE CXX)
  endif()
endforeach()`

const compileReference = async (folder: string) => {
  for (const part of ["neural-fp32/workspace", "neural-fp32/solution", "neural-cifar/solution"])
    cpSync(join(CATALOG, part), folder, { recursive: true })
  const flags = ["-std=c++17", "-march=native", "-fno-math-errno", "-pthread", "-Isrc", "-c"]
  const compile = (...args: Array<string>) => promisify(execFile)("g++", [...flags, ...args], { cwd: folder })
  const sourcesIn = (part: string) =>
    readdirSync(join(folder, part)).flatMap((name) => (name.endsWith(".cpp") ? join(part, name) : []))

  const unit = sourcesIn("src").flatMap((source) => ["-include", source])
  await compile("-O3", ...unit, "-xc++", "/dev/null", "-o", "library.o")
  for (const app of sourcesIn("apps")) {
    const hash = createHash("sha256")
      .update(readFileSync(join(folder, app)))
      .digest("hex")
    await compile(app, "-o", `${hash}.o`)
  }
}

/** The reference comes already compiled. A build compiles the programs that have changed, but never the library. */
export const precompiled = async () => {
  const folder = await sharedFolder("operator-objects", compileReference)
  const objects = readdirSync(folder).filter((name) => name.endsWith(".o"))
  return {
    ...Object.fromEntries(objects.map((name) => [`solution/src/${name}`, readFileSync(join(folder, name))])),
    "workspace/CMakeLists.txt": WITH_OBJECTS,
    "tests/operations.py": SMALL_CASES,
  }
}
