import { which } from "@eval-guard/base/Paths"
import { chromium } from "playwright-core"
import { onTestFinished } from "vitest"

// The flag replaces Playwright's own list, so this one repeats what matters of that.
const DISABLED_FEATURES = [
  // These would call the browser's makers.
  "AimEnabled,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch",
  // These would disturb navigation.
  "AvoidUnnecessaryBeforeUnloadCheckSync,HttpsFirstBalancedModeAutoEnable,HttpsUpgrades",
  "DestroyProfileOnBrowserClose,LensOverlay,PaintHolding",
  // Even a headless Chromium loads pages for its own toolbar, which cost as much as the page under test.
  "InitialWebUI,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,WebUIReloadButton",
  "WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,WebUIOmniboxPopup",
]

const FLAGS = [
  "--disable-gpu",
  "--disable-software-rasterizer",
  "--disable-quic",
  // No page lives long enough to repay the optimising of its scripts.
  "--js-flags=--max-lazy --no-opt --no-maglev",
  `--disable-features=${DISABLED_FEATURES.join()}`,
]

/** Runs in the page. With no GPU, drawing animations and blurs would take most of the browser's time. */
const drawPlainly = () => {
  const effects = ["animation", "transition", "backdrop-filter", "box-shadow"]
  const sheet = new CSSStyleSheet()
  sheet.replaceSync(
    `*, ::before, ::after { ${effects.map((name) => `${name}: none !important;`).join(" ")} }`,
  )
  document.adoptedStyleSheets.push(sheet)
}

/** A page in the machine's Chromium. `errors` collects what its scripts throw. */
export const openPage = async (options = {}) => {
  const executablePath = which("chromium", process.env.PATH) ?? which("chromium-browser", process.env.PATH)
  if (executablePath === undefined) throw new Error("chromium is not on PATH.")
  const browser = await chromium.launch({ executablePath, args: FLAGS })
  onTestFinished(() => browser.close())
  const viewport = { width: 1280, height: 860 }
  const page = await browser.newPage({ viewport, locale: "en-US", reducedMotion: "reduce", ...options })
  // Like the tests' own limit, this one catches hangs and does not measure speed.
  page.context().setDefaultTimeout(100_000)
  if (!process.env.SCREENSHOTS) await page.addInitScript(drawPlainly)
  const errors: Array<string> = []
  page.on("pageerror", ({ message }) => errors.push(message))
  return { page, errors }
}
