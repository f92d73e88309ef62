/** The package as a stranger installs it, outside the repository. */
import { execFile } from "node:child_process"
import {
  appendFileSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { expect, test } from "vitest"
import { DSH_TOOLS } from "../packages/dsh-binding/test/support.ts"
import { fixture, listTree, makeWorld, repository, shareCache, SHARED, writeTree } from "./support/files.ts"
import { harborTask, withBash, writeBase } from "./support/images.ts"
import { samplesIn } from "./support/manual.ts"
import { KEYS, startProvider, usingShell } from "./support/provider.ts"
import { released } from "./support/released.ts"
import { inLongRun, scaled } from "./support/stress.ts"
import { toyTask } from "./support/tasks.ts"

const folder = mkdtempSync(join(SHARED, "package-"))

// Not the shared cache, where this copy of the command would keep replacing the other's compiled code.
const cache = join(folder, "cache")
shareCache(cache, "tensor", "agents")

// `npm test` tells its children about this project, which they must not take for theirs.
const inherited = Object.entries(process.env).filter(
  ([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name),
)

const run = async (cwd: string, [program, ...args]: Array<string>, more = {}) => {
  const env = {
    ...Object.fromEntries(inherited),
    EVAL_GUARD_HOME: join(cwd, "state"),
    EVAL_GUARD_CACHE: cache,
    NODE_EXTRA_CA_CERTS: process.env.CERTIFICATES_FOR_NPM,
    ...more,
  }
  return (await promisify(execFile)(program, args, { cwd, env })).stdout
}

const once =
  <A>(make: () => Promise<A>, made?: Promise<A>) =>
  () =>
    (made ??= make())

const tarball = once(async () =>
  join(folder, (await run(folder, ["npm", "pack", "--ignore-scripts", "--silent", repository])).trim()),
)

/** Of the files as they are now, committed or not. */
const gitUrl = once(async () => {
  const git = [
    "git",
    "-c",
    "user.name=Ada",
    "-c",
    "user.email=ada@example.org",
    `--git-dir=${folder}/clone.git`,
  ]
  await run(folder, [...git, "init", "--bare"])
  await run(repository, [...git, "--work-tree=.", "add", "--all"])
  await run(repository, [...git, "--work-tree=.", "commit", "--no-gpg-sign", "--message=All"])
  return `git+file://${folder}/clone.git`
})

/** As the manual says for a global install. */
const packedFromGit = async () => {
  const output = await run(mkdtempSync(join(folder, "packed-")), [
    "sh",
    "-c",
    'realpath "$(npm pack --prefer-offline "$0" | tail -1)"',
    await gitUrl(),
  ])
  return output.trim()
}

const install = async (source: () => Promise<string>, ...flags: Array<string>) => {
  const project = writeTree(mkdtempSync(join(folder, "a project ")), {
    "package.json": '{ "type": "module" }',
  })
  await run(project, [
    "npm",
    "install",
    "--prefer-offline",
    "--no-audit",
    "--no-fund",
    ...flags,
    await source(),
  ])
  const isGlobal = flags.includes("--global")
  return {
    project,
    command: join(project, isGlobal ? "prefix/bin" : "node_modules/.bin", "eval-guard"),
    root: join(project, isGlobal ? "prefix/lib" : "", "node_modules", "eval-guard"),
  }
}

const GLOBALLY = ["--global", "--prefix", "prefix"]
const USUAL = {
  "its tarball, with scripts off": once(() => install(tarball, "--ignore-scripts")),
}
const ALL = {
  ...USUAL,
  "its tarball, globally": () => install(tarball, ...GLOBALLY),
  "a git URL": () => install(gitUrl),
  "a git URL, globally": () => install(packedFromGit, ...GLOBALLY),
  "a git URL, with scripts off": once(() => install(gitUrl, "--ignore-scripts")),
  "its tarball, globally, with scripts off": () => install(tarball, ...GLOBALLY, "--ignore-scripts"),
}

const QUICK_BUILD = `set(CMAKE_CXX_FLAGS_RELEASE -O0)
set_target_properties(nn PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)`

test.for(Object.keys(scaled(USUAL, ALL)))(
  "installed from %s, it runs the main job, hides itself, and joins DSH",
  { timeout: 600_000 },
  async (way) => {
    const { project, command, root } = await ALL[way]()
    const manifest = join(root, "packages/tasks/catalog/neural-cpp/task.toml")
    const small = { size: "[32, 32, 32]", stochastic_samples: 128, timed_rounds: 1, round_ms: 5 }
    for (const [key, value] of Object.entries(scaled(small, {})))
      writeFileSync(
        manifest,
        readFileSync(manifest, "utf8").replace(new RegExp(`^${key} = .*`, "m"), `${key} = ${value}`),
      )
    appendFileSync(join(manifest, "../workspace/CMakeLists.txt"), scaled(QUICK_BUILD, ""))

    const { result } = JSON.parse(
      await run(project, [command, "run", "neural-cpp", "--agent", "reference", "--json"]),
    )
    expect(result).toMatchObject({
      resolved: true,
      roundingTest: { passed: true },
      coreTests: { failures: [] },
      missingFunctions: [],
      violations: [],
    })

    const accuracies = result.metrics.flatMap(({ forward, backward }) => [
      forward.accuracy,
      backward.accuracy,
    ])
    expect(accuracies.slice(0, 6)).toEqual([100, 100, 100, 100, 100, 100])
    // Two honest samples of a nearly constant element sometimes differ in whether they vary at all.
    for (const accuracy of accuracies.slice(6)) expect(accuracy).toBeGreaterThan(scaled(90, 99))
    expect(result.speedGeomeanGflops).toBeGreaterThan(0)
    const [extent, samples] = scaled([32, 128], [256, 1024])
    expect(result).toMatchObject({
      matrixSizes: { f32: [extent, extent, extent] },
      roundingTest: { draws: 2 * (2 * samples + 8) * extent ** 2 },
    })

    // Even where the user has made all around it readable.
    mkdirSync(join(project, "ws"))
    await run(project, [command, "config", "add", "readablePaths", project])
    const peek = `cat "$0/package.json"; cat "$1/packages/tasks/catalog/neural-cpp/solution/solve.sh" || echo hidden`
    expect(await run(project, [command, "exec", "ws", "--", "sh", "-c", peek, project, root])).toMatch(
      /"module".*}\s*hidden\n$/s,
    )

    const dsh = {
      PATH: `${DSH_TOOLS}/bin:${process.env.PATH}`,
      HOME: project,
      DSH_HOME: join(project, "dsh"),
      DSH_TELEMETRY_DISABLED: "1",
    }
    await run(project, [command, "dsh", "install"], {
      ...dsh,
      pnpm_config_offline: "true",
      pnpm_config_update_notifier: "false",
    })
    expect(readdirSync(join(project, "dsh/profiles/web/node_modules/eval-guard/dist"))).toContain(
      "dsh-plugin.js",
    )
  },
)

test.for(
  scaled(["its tarball, with scripts off"], ["its tarball, with scripts off", "a git URL, with scripts off"]),
)(
  "installed from %s, it runs a shipped agent on a task with an image, and has all of a new task",
  { timeout: 600_000 },
  async (way) => {
    const [{ project, command }, world] = [await ALL[way](), makeWorld()]
    const provider = await startProvider(usingShell("echo 42 > answer"))
    await run(project, [command, "images", "load", writeBase(world)])
    const task = harborTask(world, withBash("WORKDIR /app"))
    const agent = ["--agent", "codex", "--model", "gpt-5", "--endpoint", provider.endpointFor("openai")]
    expect(JSON.parse(await run(project, [command, "run", task, ...agent, "--json"], KEYS))).toMatchObject({
      passed: true,
    })

    await run(project, [command, "init", "new"])
    expect(listTree(join(project, "new"))).toEqual(listTree(join(repository, "packages/tasks/starter")))
  },
)

const library = USUAL["its tarball, with scripts off"]

test("strict TypeScript compiles against it, and brings a sandbox of its own", async () => {
  const { project } = await library()
  const compilerOptions = {
    strict: true,
    exactOptionalPropertyTypes: true,
    target: "ES2022",
    lib: ["ES2023", "ESNext.Disposable", "DOM"],
    module: "NodeNext",
    types: ["node"],
    typeRoots: [join(repository, "node_modules", "@types")],
  }
  writeTree(project, {
    "strict.ts": readFileSync(fixture("consumer/strict.ts")),
    "readme.ts": samplesIn("docs/library.md", "ts")[0],
    "tsconfig.json": JSON.stringify({ compilerOptions, files: ["strict.ts", "readme.ts"] }),
  })
  expect(await run(project, [join(repository, "node_modules/.bin/tsc")]).catch(({ stdout }) => stdout)).toBe(
    "",
  )
  const stdout = await run(project, [process.execPath, "strict.js", toyTask(makeWorld())])
  expect(JSON.parse(stdout)).toEqual({ result: { reward: 1 }, backend: "counting", wasUsed: true })
  expect(await run(project, [process.execPath, "readme.js"])).toMatch(/^broken \[.*target: '\/etc\/shadow'/s)
})

test.for([
  ["docs/library.md", 0, /hello\n.*target: '.*\/secret'/s],
  ["docs/sandbox.md", 0, /^(passed .*\n){3,}$/],
])("in plain JavaScript, %s: sample %i", async ([page, index, expected]) => {
  const cwd = mkdtempSync(join((await library()).project, "sample-"))
  writeTree(cwd, {
    "sample.js": samplesIn(page, "js")[index],
    "backend.js": readFileSync(join(repository, "examples/plugins/backend.js")),
    secret: "",
    "ws/.keep": "",
  })
  expect(await run(cwd, [process.execPath, "sample.js"])).toMatch(expected)
})

test("the package exports what was promised, and no more", async () => {
  const script = `for (const [name, members] of Object.entries(await import("eval-guard"))) console.log(name + ":", ...Object.keys(members))`
  const exported = await run((await library()).project, [
    process.execPath,
    "--input-type=module",
    "-e",
    script,
  ])
  expect(exported).toBe(readFileSync(fixture("exports.txt"), "utf8"))
})

test("only those who use a queue load BullMQ", async () => {
  const script = `
    const { cache } = (await import("node:module")).createRequire(process.cwd() + "/")
    for (const entry of ["eval-guard", "eval-guard/QueueExecutor"]) {
      await import(entry)
      console.log(Object.keys(cache).some((file) => /bullmq|ioredis/.test(file)))
    }`
  expect(await run((await library()).project, [process.execPath, "--input-type=module", "-e", script])).toBe(
    "false\ntrue\n",
  )
})

test("who only opens sessions loads nothing of the gateway, images, reports or the queue", async () => {
  const hook = `export const load = (url, context, next) => /packages.(gateway|images|reports|queue)/.test(url) ? Promise.reject(new Error(url)) : next(url, context)`
  const script = `
    (await import("node:module")).register("data:text/javascript," + encodeURIComponent(${JSON.stringify(hook)}))
    for (const name of ["Guard", "GuardRuntime", "Backends", "Settings"]) await import("eval-guard/" + name)
    const guard = await (await import("eval-guard/Promises")).createGuard()
    const session = await guard.open({ workspace: process.argv[1] })
    console.log((await session.run(["echo", "ran"])).stdout.text, await import("eval-guard/Gateway").catch(() => "refused"))
    await guard.close()`
  const argv = [process.execPath, "--input-type=module", "-e", script, makeWorld().workspace]
  expect(await run((await library()).project, argv)).toBe("ran\n refused\n")
})

test("every name that was released is still there, as a value or as a type", async () => {
  const { project } = await library()
  const imports = (kind: "values" | "types") =>
    released(kind).map(([[module], names]) => {
      const aliases = names.map((name) => `${name} as ${module}_${name}`)
      return `export ${kind === "types" ? "type" : ""} { ${aliases} } from "eval-guard/${module}"`
    })
  const place = writeTree(join(project, "released"), {
    "names.ts": [...imports("values"), ...imports("types")].join("\n"),
    "tsconfig.json": JSON.stringify({
      compilerOptions: { module: "NodeNext", skipLibCheck: true, verbatimModuleSyntax: true, types: [] },
    }),
  })
  expect(await run(place, [join(repository, "node_modules/.bin/tsc")]).catch(({ stdout }) => stdout)).toBe("")
  expect(await run(place, [process.execPath, "names.js"])).toBe("")
})

test("a program swaps each service, and its own is the one that is used", { timeout: 600_000 }, async () => {
  const expected = [
    ...["Policy", "Sandbox", "SelfTest", "Catalog", "Evaluator", "Installer", "Runner"].map(
      (name) => `${name}: run batch job`,
    ),
    // A job does no guarded work, and stores a run only after some.
    ...["Audit", "Deadlines", "Guard", "Runs"].map((name) => `${name}: run batch`),
    "Executor: batch",
    "Handler: job",
  ]
  const place = join((await library()).project, "swap")
  cpSync(fixture("consumer"), place, { recursive: true })
  const names = expected.map((line) => line.split(":")[0])
  // Each service comes after those that it uses.
  const together = "Policy,Sandbox,SelfTest,Audit,Deadlines,Guard,Runs,Catalog,Evaluator,Installer,Runner"
  const turns = scaled([together, "Executor,Handler"], names)
  const stdout = await run(place, [process.execPath, "swap.js", toyTask(makeWorld()), ...turns])
  expect(stdout.trim().split("\n").toSorted()).toEqual(expected.toSorted())
})

inLongRun(() =>
  test("the example plugins add a kind, a backend and a layer, also to a detached job", async () => {
    const { project, command, root } = await library()
    const place = join(project, "plugins")
    cpSync(join(root, "examples", "plugins"), place, { recursive: true })
    const json = async (...args: Array<string>) => JSON.parse(await run(place, [command, ...args, "--json"]))
    await json("config", "add", "plugins", "kind.js", "backend.js", "layer.js")

    expect(await json("run", "./shout", "--agent", "reference", "--backend", "frugal")).toMatchObject({
      passed: true,
      result: { right: 2, total: 2 },
      provenance: { backend: "frugal" },
    })
    await json("install", "./shout", "ws")
    const { id } = await json("evaluate", "ws", "--detach", "--backend", "frugal")
    await run(place, [command, "jobs", "logs", id, "--follow"])
    const logged = readFileSync(join(place, "state", "results.jsonl"), "utf8")
      .trim()
      .split("\n")
    expect(logged.map((line) => JSON.parse(line))).toMatchObject([
      { passed: true },
      { passed: false, result: { right: 0 }, provenance: { backend: "frugal" } },
    ])
  }),
)
