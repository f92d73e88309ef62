import * as RunReport from "@eval-guard/reports/RunReport"
import { expect } from "vitest"
import { openPage } from "./browser.ts"

/** Opens the report of a run with this result on a phone, where nothing may lie off the screen, and gives its text. */
export const reportOn = async (result) => {
  const run = {
    id: "1-a",
    task: result.task,
    agent: { kind: "none" },
    model: null,
    startedAt: result.provenance.evaluatedAt,
    grading: { full: false },
    work: null,
    result,
    marks: null,
    otherResults: [],
  }
  const { page } = await openPage({ viewport: { width: 390, height: 800 } })
  await page.setContent(RunReport.html(run, { timeline: [], changes: null }))
  expect(await offScreen(page)).toEqual([])
  return page.locator("main").innerText()
}

export const offScreen = (page) =>
  page.evaluate(() =>
    [...document.querySelectorAll("main *")]
      .filter((element) => element.getBoundingClientRect().right > innerWidth)
      .map((element) => element.outerHTML.slice(0, 80)),
  )
