/** The agent's changes, file by file. */
import { plural } from "@eval-guard/base/Text"
import type { Change, Changes } from "@eval-guard/runs/Run"
import { type Content, markup } from "./html.ts"
import { badge, code, remark } from "./parts.ts"

/** If the patches together are longer than this, they start folded, as a list of files. */
const OPEN_UP_TO_CHARACTERS = 10_000

const STYLES: Readonly<Record<string, string>> = { "+": "added", "-": "removed", "@": "hunk" }
const TONES = { added: "good", removed: "bad", modified: "plain" } as const

const showChange = ({ path, change, patch, remark: said }: Change, isOpen: boolean): Content => {
  const lines = patch === "" ? [] : patch.split("\n")
  const [added, removed] = ["+", "-"].map((sign) => lines.filter((line) => line.startsWith(sign)).length)
  const title = markup`${badge(change, TONES[change])} ${code(path)} <span class="remark">${said ?? `+${added} −${removed}`}</span>`
  if (lines.length === 0) return markup`<div class="file">${title}</div>\n`
  return markup`<details class="file" ${isOpen && "open"}><summary>${title}</summary><pre class="diff">${lines.map(
    (line) => markup`<span class="${STYLES[line.charAt(0)]}">${line.replace(/\r$/, "␍")}\n</span>`,
  )}</pre></details>\n`
}

export const showChanges = (changes: Changes | null): Content => {
  if (changes === null) return remark("There is no snapshot to compare.")
  if (changes.files.length === 0) return remark("The agent changed nothing.")
  const isShort = changes.files.reduce((sum, { patch }) => sum + patch.length, 0) <= OPEN_UP_TO_CHARACTERS
  return [
    changes.files.map((change) => showChange(change, isShort)),
    changes.unlisted > 0 && remark(`And ${plural(changes.unlisted, "more file")}.`),
  ]
}
