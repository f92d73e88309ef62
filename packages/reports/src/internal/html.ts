/** Builds HTML in which every interpolated value is escaped, unless it is itself `Html`. */
import { harmless } from "@eval-guard/base/Text"

export class Html {
  readonly source: string
  constructor(source: string) {
    this.source = source
  }
}

/** `false`, `null` and `undefined` are nothing, so that a part can depend on a condition. */
export type Content = Html | string | number | false | null | undefined | ReadonlyArray<Content>

const render = (content: Content): string => {
  if (content instanceof Html) return content.source
  if (content === false || content === null || content === undefined) return ""
  if (typeof content === "object") return content.map(render).join("")
  return harmless(`${content}`).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
}

/** A template tag that escapes its values. That is safe in an attribute only if the attribute is quoted. */
export const markup = (strings: TemplateStringsArray, ...contents: ReadonlyArray<Content>): Html =>
  new Html(strings.map((string, index) => string + render(contents[index])).join(""))
