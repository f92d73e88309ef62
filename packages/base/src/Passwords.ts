/** Keeps the passwords of proxies and remotes out of everything that is shown or stored. */
import { mapStrings, type Text } from "./Phrase.ts"

/** Hides the user and password of every URL in a text. */
export const redact = (text: string): string => text.replace(/(\w:\/\/)[^\s/]*@/g, "$1***@")

/** Does what `redact` does, in a phrase and all its fields. */
export const redactPhrase = (text: Text): Text =>
  typeof text === "string" ? redact(text) : mapStrings(text, redact)
