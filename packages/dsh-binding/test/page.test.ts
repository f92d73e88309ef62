import { existsSync, readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { makeArchive, serving, smallCifarTask } from "../../../test/support/cifar.ts"
import { until } from "../../../test/support/processes.ts"
import { openServer, proxyTo, serve, silence } from "../../../test/support/servers.ts"
import { inLongRun } from "../../../test/support/stress.ts"
import { toyTask } from "../../../test/support/tasks.ts"
import { LANGUAGES, speaking, visit } from "./browser.ts"
import { bash, useDsh } from "./support.ts"

const MARKUP = "<img src=x onerror=alert(1)>"

const dsh = useDsh(async () => {
  await dsh.addPlugin()
  await dsh.boot()
  await dsh.ask("change", { taskDirs: [join(toyTask(dsh), "..")] })
})

const settings = async () => (await dsh.ask("state")).settings

test.for(speaking("en-US"))(
  "$locale: a user installs, fills, lets the model work, and gets a result that no later job wipes",
  async (language) => {
    const { words } = language
    await dsh.ask("change", { enabled: false })
    const play = dsh.model.learn([bash("echo 42 > answer")])
    toyTask(dsh, {
      "task.toml": `title = "The answer"\ndescription = "${MARKUP}"\n[agent]\ntimeout_sec = 420`,
      "instruction.md": `Put 42 into answer. ${play.cue}`,
      "tests/test.sh": '[ -e slow ] && sleep 100; grep -c 42 answer > "$EVAL_REWARD_FILE"',
    })
    const workspace = await dsh.addWorkspace({}, `${words.language}/try-1`)
    const { page, errors, shot, button, field, job, prompt, result, openSettings } = await visit(
      dsh,
      language,
    )
    await page.locator("textarea").fill("My own note.")
    await openSettings()
    await page.getByText(words.guardOff).waitFor()
    expect(await page.locator(".eg-status[data-tone=good]").count()).toBe(0)

    await field(words.task).selectOption("toy")
    await until(async () => (await field(words.minutes).inputValue()) === "7")
    await field(words.workspace).selectOption(workspace.path)
    await button(words.install).click()
    await job.waitFor()
    await page.reload()
    await openSettings()
    await prompt.getByText("Put 42 into answer.").waitFor()

    await button(words.fill).click()
    await prompt.getByText(words.guardIsOff).waitFor()
    await shot("guard-is-off", prompt)
    await button(words.switchOnAndFill).click()
    await prompt.waitFor({ state: "detached" })
    expect(await page.locator("textarea").inputValue()).toBe(
      `My own note.\n\nPut 42 into answer. ${play.cue}`,
    )
    expect(play.requests).toEqual([])
    await page.locator("textarea").press("Enter")
    await play.finished
    await until(async () => (await dsh.ask("state")).busy.length === 0)

    // What is chosen for installing has no say in what is evaluated.
    await openSettings()
    await page
      .getByRole("table", { name: words.conversations })
      .getByText(/^0:0[67]:\d\d$/)
      .first()
      .waitFor()
    await page.getByText(words.healthy("bwrap")).waitFor()
    await field(words.task).selectOption("neural-cpp")
    await button(words.evaluateCurrent).click()
    await result.getByText(words.resultStatus.graded).waitFor()
    const run = JSON.parse(await dsh.evalGuard("runs", "show", "last", "--json"))
    expect(run).toMatchObject({
      agent: { kind: "conversation", name: "dsh" },
      usage: { inputTokens: 200, outputTokens: 20 },
      result: { task: "toy", result: { reward: 1 }, provenance: { guarded: true, timeLimitMinutes: 7 } },
    })
    expect(await result.innerText()).toMatch(/(reward|得分)\s+1\s+.*(of 7 min|限时 7 分钟).*20\d\d/s)
    await result.getByText(words.run(run.id)).waitFor()
    await shot("result", result)
    const [report] = await Promise.all([
      page.context().waitForEvent("page"),
      result.getByRole("link").click(),
    ])
    await report.getByText(run.id).waitFor()
    await report.close()

    await button(words.install).click()
    await job
      .getByRole("alert")
      .getByText(/is not empty|不是空文件夹/)
      .waitFor()
    writeFileSync(join(workspace.path, "slow"), "")
    await button(words.evaluateCurrent).click()
    await job
      .locator("label")
      .getByText(/(Running|正在运行) tests\/test.sh/)
      .waitFor()
    await job.getByRole("button", { name: words.cancel }).click()
    await job.getByText(words.jobState.cancelled, { exact: true }).waitFor()
    await page.reload()
    await openSettings()
    await Promise.all([result.getByText(words.run(run.id)).waitFor(), button(words.fill).waitFor()])
    expect([await page.locator(".eg-page img").count(), errors]).toEqual([0, []])
  },
)

inLongRun(() =>
  test("a task's own sources serve its install, which can be left, found again and cancelled", async () => {
    const remote = await serve(silence)
    const folder = join(dsh.root, "work", "typed")
    const mirror = await serve(serving(makeArchive()))
    const proxy = await serve(proxyTo(mirror))
    smallCifarTask(dsh.root, mirror.url, Buffer.from("another archive"))
    const workspace = await dsh.addWorkspace()
    const { page, errors, shot, button, field, job, prompt, openSettings } = await visit(dsh, LANGUAGES[0], {
      colorScheme: "dark",
    })
    await openSettings()
    await field("Task").selectOption("tank")
    await page.getByText("Default limit: 90 minutes, on.").waitFor()
    expect(await field("Git remote").locator("option").allTextContents()).toEqual(["GitHub", "Other…"])
    const offered = await field("Task")
      .locator("option")
      .evaluateAll((options) => options.map(({ value }) => value))
    expect(offered.filter((id) => !["", "toy", "small-cifar"].includes(id))).toHaveLength(11)

    await field("Task").selectOption("swe-bench-pro")
    await page.getByText("Default limit: 1440 minutes, off.").waitFor()
    expect(await field("Git remote").locator("option").allTextContents()).toEqual([
      "GitHub",
      "Gitee",
      "Other…",
    ])

    for (const [label, text] of [
      ["Git remote", remote.url],
      ["Workspace", folder],
    ]) {
      await field(label).selectOption({ label: "Other…" })
      await field(`${label}, other`).fill(text)
      await page.keyboard.press("Enter")
    }
    await field("pip proxy").fill("not a proxy")
    await page.keyboard.press("Tab")
    await page
      .getByRole("alert")
      .getByText(/^expected host:port/)
      .waitFor()
    await field("pip proxy").fill(remote.host)
    await page.keyboard.press("Enter")
    await until(async () => (await field("pip proxy").inputValue()) === remote.url)

    await button("Install").click()
    await until(() => remote.requests.length > 0)
    await page.reload()
    await openSettings()
    await job.getByRole("log").getByText("Fetching").waitFor()
    await shot("running", job)
    await job.getByRole("button", { name: "Cancel" }).click()
    await job.getByText("Cancelled", { exact: true }).waitFor()
    expect([existsSync(folder) ? readdirSync(folder) : [], errors]).toEqual([[], []])
    await dsh.ask("reset", { key: "pipProxy" })

    // The CIFAR mirror and proxy appear with that task alone.
    const sourcesOf = async (task: string) => {
      await field("Task").selectOption(task)
      return page
        .locator(".eg-page [aria-label]")
        .evaluateAll((all) =>
          all.map(({ ariaLabel }) => ariaLabel).filter((label) => /^(Git|pip|CIFAR)/.test(label)),
        )
    }
    expect(await sourcesOf("neural-fp32")).toEqual(["pip index", "pip proxy"])
    expect(await sourcesOf("small-cifar")).toEqual([
      "CIFAR download mirror",
      "CIFAR download proxy",
      "pip index",
      "pip proxy",
    ])

    await field("Workspace").selectOption(workspace.path)
    await field("CIFAR download mirror").selectOption({ label: "Other…" })
    await field("CIFAR download mirror, other").fill(`${mirror.url}/mine.tar.gz`)
    await field("CIFAR download proxy").fill(proxy.host)
    await button("Install").click()
    await prompt.getByText("CIFAR-10 classifier").waitFor()
    expect(proxy.requests.map(({ url }) => url)).toEqual([`${mirror.url}/mine.tar.gz`])
    expect(readdirSync(join(workspace.path, "data"))).toEqual(["train_images.bin", "train_labels.bin"])
  }),
)

test.for(speaking("zh-CN"))(
  "$locale: nothing typed is lost or silently replaced, and errors name the page's own fields",
  async (language) => {
    const { words } = language
    const closed = await openServer(silence)
    closed.stop()
    await dsh.ask("change", { enabled: true, forbiddenPaths: [], gitProxy: closed.host })
    const workspace = await dsh.addWorkspace()
    const conversation = await dsh.converse()
    const play = await conversation.play([bash("sleep 300", { run_in_background: true })])
    const { page, errors, shot, button, field, job, openSettings } = await visit(dsh, language)
    const alert = (text: string | RegExp) => page.getByRole("alert").filter({ hasText: text })
    await openSettings()

    await page.getByRole("switch", { name: words.master }).press("Space")
    await alert(words.backgroundJobs(1)).waitFor()
    expect([(await settings()).enabled, play.results.length]).toEqual([true, 1])
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await until(async () => !(await settings()).enabled)

    await field(words.minutes).fill("12.5")
    await page.keyboard.press("Escape")
    await field(words.minutes).waitFor({ state: "detached" })
    expect((await settings()).timeLimitMinutes).toBe(12.5)

    await openSettings()
    await field(words.forbiddenPaths).fill(" ~/secret \nrelative\n\n/srv/data")
    await page.keyboard.press("Escape")
    expect(await alert(words.othersSaved).innerText()).toMatch(/\n(expected a path|应为以 \/).*"relative"$/)
    expect(await field(words.forbiddenPaths).inputValue()).toContain("relative")
    expect((await settings()).forbiddenPaths).toEqual(["~/secret", "/srv/data"])

    await field(words.blacklist).fill("web_*, [bad] todo_write\n")
    await page.keyboard.press("Tab")
    await alert("[bad]").waitFor()
    await shot("bad-lines", alert("[bad]"))
    expect((await settings()).toolBlacklist).toEqual(["web_*", "todo_write"])
    await button(words.reset).click()
    await until(async () => (await field(words.blacklist).inputValue()).includes("run_code"))
    expect(await alert("[bad]").count()).toBe(0)

    await field(words.task).selectOption("tank")
    await field(words.workspace).selectOption(workspace.path)
    await field(words.workspace).selectOption({ label: words.other })
    await button(words.install).click()
    await alert(words.required).waitFor()
    expect(await dsh.ask("latest-job", { workspace: workspace.path })).toBe(null)

    await field(words.workspace).selectOption(workspace.path)
    await field(words.sources.remote.label).selectOption({ label: words.other })
    await field(words.otherOf(words.sources.remote.label)).fill(`${closed.url}/kit.git`)
    await button(words.install).click()
    expect(await job.getByRole("alert").innerText()).toMatch(
      /^The proxy \S+ cannot be reached .* Correct Git proxy, or leave it empty.$|^代理 \S+ 无法连接.*请修改“Git 代理”，或将其留空。$/,
    )
    await shot("dead-proxy", job)
    expect(errors).toEqual([])
  },
)
