/** What every report is made of. A page has no script, and its policy lets it load nothing. */
import { ownPackage } from "@eval-guard/base/Locations"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { stripVTControlCharacters } from "node:util"
import { type Content, Html, markup } from "./html.ts"

export type Tone = "good" | "bad" | "doubtful" | "plain"

const TONES = { graded: "plain", broken: "bad", error: "doubtful", pending: "plain" } as const

/** Only a pass is green. */
export const verdictOf = ({
  status,
  passed = null,
}: {
  readonly status: keyof typeof TONES
  readonly passed?: boolean | null | undefined
}): readonly [word: string, tone: Tone] =>
  status !== "graded" || passed === null
    ? [status, TONES[status]]
    : passed
      ? ["passed", "good"]
      : ["failed", "bad"]

const styles = (): Html =>
  new Html(readFileSync(join(ownPackage.root, "packages", "reports", "assets", "report.css"), "utf8"))

export const page = (title: string, body: Content): string =>
  markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${styles()}</style>
<main>${body}</main>
<footer>Written by eval-guard ${ownPackage.version}</footer>
</html>
`.source

export const section = (title: string, ...body: ReadonlyArray<Content>): Html =>
  markup`<section><h2>${title}</h2>${body}</section>\n`

export const remark = (text: Content): Html => markup`<p class="remark">${text}</p>`

export const warning = (text: Content): Html => markup`<p class="warning">${text}</p>`

export const code = (text: string): Html => markup`<code>${text}</code>`

export const badge = (text: string, tone: Tone): Html => markup`<span class="badge ${tone}">${text}</span>`

type Pairs = ReadonlyArray<readonly [label: string, value: Content]>

const pairs = (style: string, all: Pairs): Html =>
  markup`<dl class="${style}">${all.map(
    ([label, value]) => value !== null && markup`<div><dt>${label}</dt><dd>${value}</dd></div>`,
  )}</dl>`

/** Shows labelled values as cards, and leaves out those whose value is null. */
export const cards = (all: Pairs): Html => pairs("cards", all)
export const facts = (all: Pairs): Html => pairs("facts", all)

/** On a narrow screen each row is a block, whose cells carry their columns' names. */
export const table = (columns: ReadonlyArray<string>, rows: ReadonlyArray<ReadonlyArray<Content>>): Html =>
  markup`<div class="scroll" tabindex="0"><table><thead><tr>${columns.map((name) => markup`<th>${name}</th>`)}</thead><tbody>${rows.map(
    (row) =>
      markup`<tr>${row.map((cell, index) => markup`<td data-name="${columns[index]}">${cell}</td>`)}\n`,
  )}</tbody></table></div>`

/** Shows what a program printed. */
export const printed = (text: string): Html =>
  markup`<pre>${stripVTControlCharacters(text).replaceAll("\r\n", "\n").trimEnd()}</pre>`

export const folded = (title: Content, isOpen: boolean, ...body: ReadonlyArray<Content>): Html =>
  markup`<details ${isOpen && "open"}><summary>${title}</summary>${body}</details>`
