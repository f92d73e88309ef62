/** What was said to the model and by it. */
import { duration, plural } from "@eval-guard/base/Text"
import type { Entry } from "@eval-guard/core/Transcript"
import { type Content, markup } from "./html.ts"
import { badge, remark, table } from "./parts.ts"

const MAX_SHOWN = 2000

export const showTranscript = (entries: ReadonlyArray<Entry>): Content => {
  const start = Date.parse(entries[0]?.time ?? "")
  const rows = entries
    .slice(0, MAX_SHOWN)
    .map(({ time, role, text }) => [
      duration((Date.parse(time) - start) / 1000),
      badge(role, "plain"),
      markup`<pre>${text}</pre>`,
    ])
  return [
    markup`<details><summary>${plural(rows.length, "message")}</summary>${table(["At", "From", "Text"], rows)}</details>`,
    entries.length > rows.length &&
      remark(
        `${plural(entries.length - rows.length, "later message")} left out. \`eval-guard runs show --json\` has them all.`,
      ),
  ]
}
