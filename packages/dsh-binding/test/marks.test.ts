/** What the page and the chat say of work that was not simply done in time under the guard. */
import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { writeTree } from "../../../test/support/files.ts"
import { until } from "../../../test/support/processes.ts"
import { scaled } from "../../../test/support/stress.ts"
import { toyTask } from "../../../test/support/tasks.ts"
import { LANGUAGES, speaking, visit } from "./browser.ts"
import { bash, shapedLike, useDsh, withGuardOn } from "./support.ts"

const dsh = useDsh(async () => {
  await withGuardOn(dsh)
  await dsh.ask("health")
  toyTask(dsh, { "task.toml": "[agent]\ntimeout_sec = 60" }, "other")
  await dsh.ask("change", { taskDirs: [join(toyTask(dsh), "..")] })
})

const idle = () => until(async () => (await dsh.ask("state")).busy.length === 0)
const lastRun = async () => JSON.parse(await dsh.evalGuard("runs", "show", "last", "--json"))

/** The page, with a blank conversation in the newest workspace open, and a way to start a script in it. */
const chat = async (language) => {
  const visitor = await visit(dsh, language)
  const send = async (script) => {
    const play = dsh.model.learn(script)
    await visitor.page.locator("textarea").fill(play.cue)
    await visitor.page.locator("textarea").press("Enter")
    await until(() => play.requests.length > 0)
    return play
  }
  return { ...visitor, send }
}

test.for(speaking("en-US"))(
  "$locale: the deadline, a look at the solution and an edit by hand all show, also after a restart",
  async (language) => {
    const { words } = language
    await dsh.ask("change", { timeLimitEnabled: true, timeLimitMinutes: 0.1 })
    await (await dsh.converseIn(await dsh.addWorkspace({}, `${words.language}-early/try`))).play([])
    await idle()
    await dsh.ask("change", { timeLimitMinutes: 30 })
    const workspace = await dsh.install("toy", `${words.language}-late/try`)
    const solution = join(dsh.root, "tasks", "toy", "solution", "solve.sh")
    const names = Array.from({ length: 250 }, (_, index) => [index + 1, ""])
    const others = writeTree(join(dsh.root, "others"), Object.fromEntries(names))
    const { page, errors, shot, button, result, send, openSettings } = await chat(language)
    await send([
      bash(`cat ${solution}; cat ${others}/{1..250} 2>&-; echo 42 > answer; touch begun; sleep 300`),
    ])
    await until(() => existsSync(join(workspace.path, "begun")))
    await dsh.ask("change", { timeLimitMinutes: 0.01 })
    await page.locator("textarea").fill("Hurry.")
    await page.locator("textarea").press("Enter")
    await page.getByRole("alert").getByText(words.timeIsUp(0.01)).waitFor()
    await shot("time-is-up")

    await openSettings()
    const conversations = page.getByRole("table", { name: words.conversations })
    const rowOf = (folder: string) =>
      conversations.getByRole("row").filter({ hasText: `${words.language}-${folder}/try` })
    await Promise.all([
      rowOf("late").getByText(words.cutOff).waitFor(),
      rowOf("early").getByText(words.finishedInTime).waitFor(),
    ])
    await shot("conversations")
    writeFileSync(join(workspace.path, "by-hand"), "")
    await button(words.evaluateCurrent).click()
    await result.getByText(words.resultStatus.doubtful).waitFor()
    expect(await result.locator("[data-doubtful=true] dd").allInnerTexts()).toEqual([
      expect.stringMatching(/changed outside the guard|在守护之外被改动过/),
      expect.stringMatching(/stopped at its limit of 0.01 min|达到 0.01 分钟时限/),
      "251",
    ])
    await result.getByText(words.triedSecrets).waitFor()
    await shot("doubtful", result)
    expect(await dsh.evalGuard("runs", "--limit", "1")).toMatch(
      /changed outside the guard +stopped at its limit of 0.01 min +251 /,
    )

    await dsh.ask("change", { timeLimitMinutes: 30 })
    await (await dsh.converseIn(await dsh.addWorkspace({}, `${words.language}-running/try`))).play([])
    const { refusalCount } = await dsh.ask("state")
    await dsh.stop()
    await page.getByText(words.healthUnknown).waitFor()
    expect(await page.locator(".eg-row .eg-status[data-tone=good]").count()).toBe(0)
    await shot("down", page.getByText(words.healthUnknown))
    await dsh.boot([], {}, new URL(dsh.url).port)
    await page.getByText(words.healthy("bwrap")).waitFor()
    await Promise.all([
      rowOf("running")
        .getByText(/^0:29:\d\d$/)
        .waitFor(),
      rowOf("late").getByText(words.cutOff).waitFor(),
    ])
    await page.getByText(words.refusalTotal(refusalCount, 200)).waitFor()
    const refusals = page.getByRole("table", { name: words.refusals, exact: true })
    expect(await refusals.locator("code").first().innerText()).toBe(solution)
    await shot("refusals", refusals.locator("code").first())

    await page.keyboard.press("Escape")
    await send([])
    await page.getByText(words.timeIsUp(0.01)).waitFor({ state: "detached" })
    expect(errors).toEqual([])
  },
)

test.for(speaking("zh-CN"))(
  "$locale: Evaluate asks before grading unfinished work, or a folder as another task",
  async (language) => {
    const { words } = language
    await dsh.ask("change", { timeLimitEnabled: true, timeLimitMinutes: 30 })
    const workspace = await dsh.install("toy")
    const { page, shot, button, field, result, send, openSettings } = await chat(language)
    await send([bash("touch begun; until [ -e done ]; do sleep 0.1; done")])
    await until(() => existsSync(join(workspace.path, "begun")))
    const begunAt = Date.now()

    await openSettings()
    await sleep(1000)
    await button(words.evaluateCurrent).click()
    await page.getByText(words.stillWorking).waitFor()
    await shot("still-working", page.getByText(words.stillWorking))
    const workedSeconds = (Date.now() - begunAt) / 1000
    await button(words.evaluateAnyway).click()
    await result.getByText(/still at work|评测时仍在工作/).waitFor()
    const { work } = await lastRun()
    expect([work.unfinished, work.guarded, work.timeUsedSeconds > workedSeconds]).toEqual([true, true, true])
    writeFileSync(join(workspace.path, "done"), "")
    await idle()

    await field(words.gradeAs).selectOption("other")
    await button(words.evaluateCurrent).click()
    await page.getByText(words.otherTask("toy", "other")).waitFor()
    await button(words.evaluateAnyway).click()
    await result.getByText(words.noRun).waitFor()
    await page.getByText(words.earlierResult("toy", "")).waitFor()
    expect((await dsh.ask("state")).settings.timeLimitMinutes).toBe(30)
  },
)

// The usual run has a script task's result in Chinese, and words.test.ts has every phrase.
test.for(scaled([], [LANGUAGES[1]]))(
  "in Chinese, the steps and the result of Neural-CPP hold no English of ours",
  async (language) => {
    const small = writeTree(join(dsh.root, "tasks", "small-tensors"), {
      "task.toml": `extends = "neural-cpp"\n[tensor]\nsize = [32, 32, 32]\nstochastic_samples = 8\ntimed_rounds = 1\nround_ms = 1`,
      "workspace/src/nn.cpp": "#include <unistd.h>\nint unused() { return getpid(); }\n",
    })
    await dsh.install(small)
    const { page, shot, button, job, result, openSettings } = await visit(dsh, language)
    await openSettings()
    await button(language.words.evaluateCurrent).click()
    await job.locator("label").getByText(/^正在/).waitFor()
    await result.waitFor({ timeout: 100_000 })
    await shot("neural-cpp", page.getByText("矩阵准确率"))
    const text = (await result.innerText()).replace(/“.*?”|没有输出 .*/g, "")
    expect(text).toMatch(/核心测试.*MXFP4 随机舍入.*库没有定义.*被信号 SIG\w+ 终止/s)
    expect(text.match(/\b[a-z]+ [a-z]+\b|\t(forward|backward)/g)).toBe(null)
  },
)

test.for(speaking("en-US"))(
  "$locale: where the guard is on but not in force, the chat and the page say so, and there is no score",
  async (language) => {
    const { words } = language
    await dsh.stop()
    await dsh.boot([], shapedLike("unreachableFiles"))
    await dsh.install("toy")
    const { page, shot, button, result, send, openSettings } = await chat(language)
    await (
      await send([bash("echo 42 > answer")])
    ).finished
    await page.getByRole("alert").getByText(words.notInForce("")).waitFor()
    await idle()
    await openSettings()
    await page.getByText(words.unhealthy).waitFor()
    await button(words.evaluateCurrent).click()
    await result.getByText(words.resultStatus.error).waitFor()
    expect(await result.innerText()).toMatch(/not in force.*reading text|未生效.*读取文本/s)
    await shot("not-in-force", result)
    expect(await lastRun()).toMatchObject({ state: "error", marks: null, work: { guarded: false } })
  },
)
