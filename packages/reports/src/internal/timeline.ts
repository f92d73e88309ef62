/** What the agent said, did and was refused, in order. */
import { inEnglish } from "@eval-guard/base/Phrase"
import { duration, plural } from "@eval-guard/base/Text"
import type { Refusal } from "@eval-guard/core/Audit"
import type { Event } from "@eval-guard/core/Timeline"
import type * as Transcript from "@eval-guard/core/Transcript"
import { chart, scaleOf } from "./charts.ts"
import { type Content, markup } from "./html.ts"
import { badge, code, folded, printed, remark, type Tone } from "./parts.ts"

/** The limit applies to each lane, so that a flood of one kind cannot hide the others. */
const MAX_SHOWN = 2000
const OPEN_UP_TO = 200
const OPEN_UP_TO_CHARACTERS = 800
const LANES = ["Messages", "Commands", "Files", "Refusals", "Turns"] as const

interface Entry {
  readonly lane: (typeof LANES)[number]
  /** In epoch milliseconds. */
  readonly from: number
  readonly to: number
  readonly label: string
  readonly tone: Tone
  readonly text: string
  readonly outcome: string
  readonly output: Content
}

const entry = (lane: Entry["lane"], time: string, label: string, more: Partial<Entry> = {}): Entry => ({
  lane,
  from: Date.parse(time),
  to: Date.parse(time),
  label,
  tone: "plain",
  text: "",
  outcome: "",
  output: null,
  ...more,
})

const showStream = (name: string, text: string | undefined): Content =>
  text && folded(name, text.length <= OPEN_UP_TO_CHARACTERS, printed(text))

const said = ({ time, role, text }: Transcript.Entry): Entry =>
  entry("Messages", time, role, {
    output:
      text.length <= OPEN_UP_TO_CHARACTERS
        ? printed(text)
        : folded(`${text.trim().split("\n", 1)[0]?.slice(0, 100)} …`, false, printed(text)),
  })

const entriesOf = (events: ReadonlyArray<Event>): ReadonlyArray<Entry> => {
  const exits = new Map(
    events.flatMap((event) => (event.type === "exit" ? [[event.id, event] as const] : [])),
  )
  const firstFull = events.find(({ type }) => type === "full")
  return events.flatMap((event): Entry | [] => {
    switch (event.type) {
      case "command": {
        const exit = exits.get(event.id)
        if (exit === undefined) return entry("Commands", event.time, "command", { text: event.text })
        const to = Date.parse(exit.time)
        const outcome = `${exit.signal ?? `exit ${exit.code}`}, ${duration((to - Date.parse(event.time)) / 1000)}`
        return entry("Commands", event.time, "command", {
          to,
          text: event.text,
          outcome,
          output: [
            showStream("stdout", exit.stdout),
            showStream("stderr", exit.stderr),
            exit.outputDropped && remark("The record had no room left for this output."),
          ],
          tone: exit.code === 0 ? "plain" : "doubtful",
        })
      }
      case "read":
      case "write":
        return entry("Files", event.time, event.type, { text: event.path })
      case "message":
        return entry("Turns", event.time, "prompt")
      case "breach":
        return entry("Turns", event.time, event.isFault ? "the machine failed" : "guard not in force", {
          tone: "bad",
          text: inEnglish(event.problem),
        })
      case "active":
        return entry("Turns", event.time, "turn began")
      case "idle":
        return entry("Turns", event.time, "turn ended")
      case "expired":
        return entry("Turns", event.time, "time is up", { tone: "bad" })
      case "limit":
        return entry("Turns", event.time, "limit reached", { tone: "bad", text: event.name })
      case "lifted":
        return entry("Turns", event.time, "guard switched off", { tone: "bad" })
      case "full":
        if (event !== firstFull) return []
        return entry("Turns", event.time, "record full", {
          tone: "doubtful",
          outcome: "later actions are not listed",
        })
      default:
        return []
    }
  })
}

const refused = ({ time, access, target, by, count }: Refusal): Entry =>
  entry("Refusals", time, `refused ${access}`, {
    tone: "bad",
    text: target,
    outcome: `by ${by}${count > 1 ? `, ${count} times` : ""}`,
  })

export const showTimeline = (
  events: ReadonlyArray<Event>,
  transcript: ReadonlyArray<Transcript.Entry>,
  refusals: ReadonlyArray<Refusal>,
): Content => {
  const all = [...entriesOf(events), ...transcript.map(said), ...refusals.map(refused)]
  const lanes = LANES.map((lane) => ({ lane, entries: all.filter((each) => each.lane === lane) }))
  const shown = lanes
    .flatMap(({ entries }) => entries.slice(0, MAX_SHOWN))
    .toSorted((a, b) => a.from - b.from)
  const start = shown[0]?.from
  if (start === undefined) return remark("Nothing is on record.")
  const seconds = (time: number): number => (time - start) / 1000

  const overview = lanes
    .filter(({ entries }) => entries.length > 0)
    .map(({ lane, entries }) => ({
      label: lane,
      value: lane === "Turns" ? "" : `${entries.length}`,
      marks: entries.slice(0, MAX_SHOWN).map(({ from, to, tone, label, text }) => ({
        from: seconds(from),
        to: seconds(to),
        style: tone,
        title: `${label} ${text.slice(0, 80)}`,
      })),
    }))
  const rows = shown.map(
    ({ from, label, tone, text, outcome, output }) =>
      markup`<li><span class="remark">${duration(seconds(from))}</span><span>${badge(label, tone)}</span><div>${text && code(text)}${outcome && markup` <span class="remark">${outcome}</span>`}${output}</div></li>\n`,
  )
  return [
    chart(overview, scaleOf(all.map(({ to }) => seconds(to))), duration),
    folded(plural(rows.length, "event"), rows.length <= OPEN_UP_TO, markup`<ol class="events">${rows}</ol>`),
    all.length > shown.length &&
      remark(
        `${plural(all.length - shown.length, "later event")} left out. \`eval-guard runs show --json\` has them all.`,
      ),
  ]
}
