#!/usr/bin/env node
// Runs the bundled command. Compiling it would take most of a short command's time, so V8's code is cached.
// This file is CommonJS, since the loader of modules would add a tenth to that time.
const { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } = require("node:fs")
const { homedir } = require("node:os")
const { dirname, join, resolve } = require("node:path")
const { pathToFileURL } = require("node:url")
const { Script } = require("node:vm")

const bundle = join(__dirname, "..", "dist", `${process.argv[2] === "exec" ? "exec" : "cli"}.cjs`)
if (!existsSync(bundle)) {
  console.error("eval-guard: this copy came without its build. Building it now, once, with tools from npm.")
  const prepare = join(__dirname, "..", "scripts", "prepare.js")
  const { spawnSync } = require("node:child_process")
  if (spawnSync(process.execPath, [prepare], { stdio: ["ignore", 2, 2] }).status !== 0) {
    console.error(
      "eval-guard: the build failed. Run `npm pack` in a clone, and install that tarball instead.",
    )
    process.exit(1)
  }
}

/** @param {() => Buffer | void} action  The cache only saves time, so a failure is of no account. */
const attempt = (action) => {
  try {
    return action()
  } catch {
    return undefined
  }
}

// As in `Locations`, which is in the bundle. Each subcommand runs other functions.
const folder = process.env.EVAL_GUARD_CACHE?.trim() || "~/.dsh/eval-guard/cache"
const name = `${process.version}-${/^[a-z]{1,10}$/.exec(process.argv[2] ?? "") ?? "other"}`
const cacheFile = () => resolve(folder.replace(/^~(?=$|\/)/, homedir), join("code", name))

// V8 itself compares only the length of the source.
const { ino, size, ctimeMs } = statSync(bundle)
const stamp = Buffer.from(`${ino} ${size} ${ctimeMs}`.padEnd(64))
const stored = attempt(() => readFileSync(cacheFile()))
const cachedData = stored?.subarray(0, stamp.length).equals(stamp) ? stored.subarray(stamp.length) : undefined

const script = new Script(readFileSync(bundle, "utf8"), { filename: bundle, cachedData })
if (cachedData === undefined || script.cachedDataRejected) {
  process.on("exit", (status) =>
    attempt(() => {
      if (status !== 0) return
      mkdirSync(dirname(cacheFile()), { recursive: true, mode: 0o700 })
      const draft = `${cacheFile()}.${process.pid}`
      writeFileSync(draft, Buffer.concat([stamp, script.createCachedData()]), { flush: true })
      renameSync(draft, cacheFile())
    }),
  )
}
script.runInThisContext()(require, pathToFileURL(bundle).href)
