import { join } from "node:path"
import { openPage } from "../../../test/support/browser.ts"
import { scaled } from "../../../test/support/stress.ts"
import { en } from "../page/words/en.ts"
import { zh } from "../page/words/zh/index.ts"
import type { Dsh } from "./support.ts"

export const LANGUAGES = [
  { words: en, locale: "en-US", settings: "Settings" },
  { words: zh, locale: "zh-CN", settings: "设置" },
]

/** The languages of a test: the one that it names, or in the long run both. */
export const speaking = (locale: "en-US" | "zh-CN") =>
  scaled(
    LANGUAGES.filter((language) => language.locale === locale),
    LANGUAGES,
  )

/** DSH's page in a browser. `shot` saves a screenshot if $SCREENSHOTS names a folder. */
export const visit = async (dsh: Dsh, { words, locale, settings } = LANGUAGES[0], options = {}) => {
  const { page, errors } = await openPage({ locale, ...options })
  await page.addLocatorHandler(page.getByRole("button", { name: /^(Continue|继续)$/ }), (notice) =>
    notice.click(),
  )
  await page.goto(dsh.url)
  const button = (name: string) => page.getByRole("button", { name, exact: true })
  const group = (name: string) => page.getByRole("group", { name, exact: true })
  return {
    page,
    errors,
    button,
    field: (label: string) => page.getByLabel(label, { exact: true }),
    job: group(words.job).first(),
    prompt: group(words.prompt),
    result: group(words.result).first(),
    openSettings: async () => {
      await button(settings).click()
      await page.getByRole("button", { name: words.title }).click()
    },
    shot: async (name: string, subject?) => {
      if (!process.env.SCREENSHOTS) return
      await subject?.evaluate((element) => element.scrollIntoView({ block: "center" }))
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${words.language}.png`) })
    },
  }
}
