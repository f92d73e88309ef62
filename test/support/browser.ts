import { which } from "@eval-guard/base/Paths"
import { chromium } from "playwright-core"
import { onTestFinished } from "vitest"

/** A page in the machine's Chromium. `errors` collects what its scripts throw. */
export const openPage = async (options = {}) => {
  const executablePath = which("chromium", process.env.PATH) ?? which("chromium-browser", process.env.PATH)
  if (executablePath === undefined) throw new Error("chromium is not on PATH.")
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] })
  onTestFinished(() => browser.close())
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, locale: "en-US", ...options })
  const errors: Array<string> = []
  page.on("pageerror", ({ message }) => errors.push(message))
  return { page, errors }
}
