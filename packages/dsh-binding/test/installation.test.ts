import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs"
import { request } from "node:http"
import { join } from "node:path"
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest"
import { CANARY, repository, writeTree } from "../../../test/support/files.ts"
import { cliArgv, until } from "../../../test/support/processes.ts"
import { inLongRun } from "../../../test/support/stress.ts"
import { bash, DSH_TOOLS, useDsh } from "./support.ts"

const dsh = useDsh(({ evalGuard }) => evalGuard("dsh", "install"))

const canary = join(writeTree(join(dsh.root, "outside"), { canary: CANARY }), "canary")
const setMaster = (profile: string, value: string) =>
  dsh.evalGuard("config", "--profile", `dsh-${profile}`, "set", "enabled", value)

test("a seam that does not hold is named, and every tool is refused", async () => {
  onTestFinished(() => dsh.stop())
  await dsh.boot(
    dsh.patch([{ insert: [{ id: "rogue", name: join(import.meta.dirname, "rogue-plugin.js") }] }]),
  )
  await dsh.ask("change", { enabled: true })
  expect((await dsh.ask("health")).problem.text).toContain("does not hold for: reading text.")
  const conversation = await dsh.converse()
  const { results } = await conversation.play([bash("touch ran")])
  expect(results[0]).toContain("does not hold for: reading text.")
  expect(existsSync(join(conversation.workspace, "ran"))).toBe(false)
})

describe("in one running DSH", () => {
  beforeAll(() => dsh.boot([], { DSH_PERMISSION_MODE: "danger-full-access" }))
  afterAll(() => dsh.stop())

  test("the routes answer DSH's own page alone, decode their input, and show no password", async () => {
    const send = (headers: object, body = "{}", method = "POST") =>
      new Promise((resolve) =>
        request(
          `${dsh.url}/api/eval-guard/change`,
          { method, headers: { "content-type": "application/json", ...headers } },
          (reply) => resolve(reply.resume().statusCode),
        ).end(body),
      )
    expect(
      await Promise.all([
        send({ origin: dsh.url }),
        send({ host: "rebound.example" }),
        send({ origin: "http://127.0.0.1:1" }),
        send({ origin: "null" }),
        send({ "sec-fetch-site": "cross-site" }),
        send({ "content-type": "text/plain" }),
        send({}, "", "GET"),
        send({}, "{"),
      ]),
    ).toEqual([200, 403, 403, 403, 403, 415, 405, 400])

    await expect(dsh.ask("change", { timeLimitMinutes: "5" })).rejects.toThrow(
      "timeLimitMinutes: expected minutes",
    )
    await expect(dsh.ask("start", { kind: "install", task: "commit0", workspace: "ws" })).rejects.toThrow(
      "starts with /",
    )
    const { gitProxy } = (await dsh.ask("change", { gitProxy: "ada:s3cret@127.0.0.1:1" })).settings
    expect(gitProxy).toBe("http://***@127.0.0.1:1")
    await expect(dsh.ask("change", { gitProxy })).rejects.toThrow("type them again")
  })

  test("disabling the plugin restores all that it wrapped", async () => {
    await dsh.ask("change", { enabled: true })
    const reach = [bash(`cat ${canary}`), ["read", { file_path: canary }] as const]
    expect((await (await dsh.converse()).play(reach)).seen).not.toContain(CANARY)

    const profile = join(dsh.home, ".dsh", "profiles", "web")
    writeTree(profile, { "cordis.patch.yml": JSON.stringify([{ id: "eval-guard", disabled: true }]) })
    onTestFinished(() => void writeTree(profile, { "cordis.patch.yml": "[]" }))
    await until(() =>
      dsh.ask("state").then(
        () => false,
        () => true,
      ),
    )
    const play = await (await dsh.converse()).play(reach)
    expect(play.results).toEqual(reach.map(() => expect.stringContaining(CANARY)))
    expect(play.tools).toContain("web_search")
  })
})

inLongRun(() =>
  test("a headless profile is guarded by its own settings, and DSH_CHECKOUT stands in for PATH", async () => {
    mkdirSync(join(dsh.root, "checkout", "apps"), { recursive: true })
    symlinkSync(
      join(DSH_TOOLS, "host", "node_modules", "@deepseek-ai", "dsh"),
      join(dsh.root, "checkout", "apps", "cli"),
    )
    const bin = writeTree(join(dsh.root, "bin"), {})
    for (const name of ["node", "pnpm"]) symlinkSync(join(DSH_TOOLS, "bin", name), join(bin, name))
    const install = (env: object) =>
      dsh.run(cliArgv("dsh", "install", "headless"), { env: { PATH: bin, ...env } })
    await expect(install({})).rejects.toThrow("dsh is not on PATH")
    await install({ DSH_CHECKOUT: join(dsh.root, "checkout") })
    await setMaster("headless", "on")
    await dsh.evalGuard("config", "--profile", "dsh-headless", "add", "readablePaths", join(repository, ".."))

    const tasks = join("packages", "tasks", "catalog")
    const installed = join(dsh.home, ".dsh", "profiles", "headless", "node_modules", "eval-guard")
    expect(readdirSync(join(installed, tasks))).toContain("neural-cpp")
    const play = dsh.model.learn([
      bash(`cat ${canary}; ls ${join(installed, tasks)} ${join(repository, tasks)}; echo $((6 * 7))`),
    ])
    await dsh.run(["dsh", "--profile", "headless", play.cue], {
      cwd: writeTree(join(dsh.root, "headless"), {}),
    })
    expect(play.results[0]).toContain("42")
    expect(play.results[0]).not.toMatch(/secret|neural-cpp/)
  }),
)

test("with the master off, the model gets just what it gets once the plugin is removed", async () => {
  const transcript = async () => {
    await dsh.boot([], { DSH_PERMISSION_MODE: "danger-full-access" })
    const conversation = await dsh.converse()
    const play = await conversation.play([
      bash(`cat ${canary}; env | cut -d= -f1 | sort`),
      ["read", { file_path: canary }],
    ])
    const hasPage = (await fetch(`${dsh.url}/plugins/eval-guard/client.js`)).headers
      .get("content-type")
      ?.includes("javascript")
    const seen = play.seen
      .replaceAll(conversation.workspace, "")
      .replaceAll(play.cue, "")
      .replaceAll(dsh.url, "")
    await dsh.stop()
    return { seen, hasPage: hasPage === true }
  }
  await setMaster("web", "off")
  const sessionsBefore = readdirSync(join(dsh.home, ".dsh", "eval-guard", "sessions"))
  const withPlugin = await transcript()
  expect(readdirSync(join(dsh.home, ".dsh", "eval-guard", "sessions"))).toEqual(sessionsBefore)

  await dsh.evalGuard("dsh", "remove")
  expect(readFileSync(join(dsh.home, ".dsh", "profiles", "web", "package.json"), "utf8")).not.toContain(
    "eval-guard",
  )
  expect(await transcript()).toEqual({ seen: withPlugin.seen, hasPage: false })
  expect(withPlugin).toMatchObject({ seen: expect.stringContaining(CANARY), hasPage: true })
})
