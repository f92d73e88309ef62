// Installs whatever is missing: system packages, npm packages and, with --dev or --bench, what only those need.
import { createHash } from "node:crypto"
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { DSH_MANIFESTS, installDsh } from "./setupDsh.js"
import { fail, root, run, succeeds } from "./shell.js"

const [dev, bench] = ["--dev", "--bench"].map((flag) => process.argv.includes(flag))

/** The tests and the benchmark make their images of it. */
const STATIC_BUSYBOX = {
  check: ["sh", "-c", '! ldd "$(command -v busybox || echo /bin/sh)"'],
  name: "busybox",
  "apt-get": "busybox-static",
  zypper: "busybox-static",
}

/** A command that works when the need is met, and the package that meets it where that is not its name. */
const needs = [
  { check: ["bwrap", "--version"], name: "bubblewrap" },
  { check: ["cc", "--version"], name: "gcc" },
  { check: ["g++", "--version"], name: "g++", dnf: "gcc-c++", zypper: "gcc-c++", pacman: "gcc" },
  { check: ["make", "--version"], name: "make" },
  { check: ["cmake", "--version"], name: "cmake" },
  ...(dev
    ? [
        { check: ["git", "--version"], name: "git" },
        STATIC_BUSYBOX,
        { check: ["unzip", "-v"], name: "unzip" },
        { check: ["redis-server", "--version"], name: "redis", "apt-get": "redis-server" },
        { check: ["sh", "-c", "command -v chromium || command -v chromium-browser"], name: "chromium" },
        {
          check: ["python3", "-c", "import ensurepip"],
          name: "python3",
          "apt-get": "python3-venv",
          pacman: "python",
        },
      ]
    : []),
  ...(bench
    ? [
        STATIC_BUSYBOX,
        { check: ["podman", "--version"], name: "podman" },
        { check: ["runc", "--version"], name: "runc" },
        {
          check: ["sh", "-c", "command -v newuidmap"],
          name: "uidmap",
          dnf: "shadow-utils",
          zypper: "shadow",
          pacman: "shadow",
        },
        { check: ["socat", "-V"], name: "socat" },
        { check: ["rg", "--version"], name: "ripgrep" },
        { check: ["python3", "--version"], name: "python3", pacman: "python" },
      ]
    : []),
]

const managers = {
  "apt-get": (packages) => `apt-get update -qq && apt-get install -y -qq ${packages}`,
  dnf: (packages) => `dnf install -y ${packages}`,
  zypper: (packages) => `zypper install -y ${packages}`,
  pacman: (packages) => `pacman -S --needed --noconfirm ${packages}`,
}

/** @type {<A>(items: ReadonlyArray<A>, argvOf: (item: A) => ReadonlyArray<string>, wanted: boolean) => Promise<Array<A>>} */
const whoseCheck = async (items, argvOf, wanted) => {
  const results = await Promise.all(
    items.map(argvOf).map(([program, ...args]) => succeeds(program, args, { quiet: true })),
  )
  return items.filter((_, index) => results[index] === wanted)
}

const unmetNeeds = () => whoseCheck(needs, ({ check }) => check, false)

const installSystemPackages = async () => {
  const missing = await unmetNeeds()
  if (missing.length === 0) return
  const [manager] = await whoseCheck(Object.keys(managers), (name) => [name, "--version"], true)
  const packages = missing.map((need) => need[manager] ?? need.name).join(" ")
  if (manager === undefined)
    throw new Error(`Install these with your package manager, then try again: ${packages}`)

  console.error(`Installing ${packages}`)
  const command = managers[manager](packages)
  if (process.getuid() === 0) await succeeds("sh", ["-c", command])
  else if (await succeeds("sudo", ["-n", "true"], { quiet: true }))
    await succeeds("sudo", ["sh", "-c", command])
  if ((await unmetNeeds()).length > 0)
    throw new Error(`That needs root. Run this, then try again:\n\n  sudo sh -c '${command}'\n`)
}

/**
 * Runs `install` unless `folder` was last made from this very list.
 * @param {string} folder
 * @param {string} list
 * @param {() => Promise<void>} install
 */
const keepInStep = async (folder, list, install) => {
  const stamp = join(root, folder, ".installed-from")
  const wanted = createHash("sha256")
    .update(root)
    .update(readFileSync(join(root, list)))
    .digest("hex")
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return
  await install()
  writeFileSync(stamp, wanted)
}

/** @param {ReadonlyArray<string>} args */
const pip = (...args) => run(".tools/bin/pip", [...args, "--quiet", "--disable-pip-version-check"])

const installPackages = () =>
  keepInStep("node_modules", "package-lock.json", () =>
    run("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]),
  )

const installPythonTools = async () => {
  await keepInStep(".tools", "scripts/tools.txt", async () => {
    await run("python3", ["-m", "venv", ".tools"])
    await pip("install", "-r", "scripts/tools.txt")
  })
  // Only Harbor's validator of trajectories is run, which needs no more than pydantic, and no later Python.
  await keepInStep(".tools/harbor", "test/fixtures/harbor.txt", () =>
    pip(
      "install",
      "--upgrade",
      "--no-deps",
      "--no-compile",
      "--ignore-requires-python",
      "--target",
      ".tools/harbor",
      "-r",
      "test/fixtures/harbor.txt",
    ),
  )
  // The tests serve these from a package index of their own.
  await keepInStep(".tools/wheels", "test/fixtures/wheels.txt", () =>
    pip(
      "download",
      "--no-deps",
      "--only-binary=:all:",
      "-d",
      ".tools/wheels",
      "-r",
      "test/fixtures/wheels.txt",
    ),
  )
}

const installSecondNode = () =>
  keepInStep(".tools/node", "scripts/node-version.txt", () => {
    const version = readFileSync(join(root, "scripts/node-version.txt"), "utf8").trim()
    const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    return run("npm", [
      "install",
      "--prefix",
      ".tools/node",
      ...flags,
      `node-linux-${process.arch}@${version}`,
    ])
  })

const installPeer = () =>
  keepInStep(".tools/peer", "bench/peer/package.json", () => {
    cpSync(join(root, "bench/peer"), join(root, ".tools/peer"), { recursive: true })
    return run("npm", ["install", "--prefix", ".tools/peer", "--ignore-scripts", "--no-audit", "--no-fund"])
  })

if (process.platform !== "linux") fail("eval-guard runs on Linux only.")
// Side by side, and each to its end, so that a failure leaves no installer running.
const outcomes = await Promise.allSettled([
  installSystemPackages().then(() => dev && installPythonTools()),
  installPackages(),
  dev && keepInStep(".tools/dsh", `${DSH_MANIFESTS}/pnpm-lock.yaml`, installDsh),
  dev && installSecondNode(),
  bench && installPeer(),
])
const problems = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? outcome.reason.message : []))
if (problems.length > 0) fail(problems.join("\n"))
