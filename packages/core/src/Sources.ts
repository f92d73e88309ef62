/** Where an install or an evaluation downloads third-party code from, and through which proxy. */
import { expecting, failingWith } from "@eval-guard/base/Decoding"
import * as Option from "effect/Option"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { say } from "./internal/phrases.ts"

const parseProxy = (text: string): string | undefined => {
  const address = text.includes("://") ? text : `http://${text}`
  const url = URL.canParse(address) ? new URL(address) : undefined
  if (url === undefined || !/^(https?|socks(4a?|5h?)):$/.test(url.protocol) || url.host === "")
    return undefined
  return url.pathname.length <= 1 && url.search === "" && url.hash === ""
    ? url.href.replace(/\/$/, "")
    : undefined
}

/** Refuses an address with a masked password, as one that was copied from a screen or a log has. */
const Unmasked = Schema.compose(
  Schema.Trim,
  failingWith(
    () => say.maskedPassword,
    Schema.String.pipe(Schema.filter((text) => !text.includes("://***@"))),
  ),
)

// The message never repeats the address, which may hold a password.
const ProxyUrl = failingWith(
  () => say.proxyForm,
  Schema.transformOrFail(Schema.String, Schema.String, {
    decode: (text, _, ast) =>
      ParseResult.fromOption(
        Option.fromNullable(text === "" ? "" : parseProxy(text)),
        () => new ParseResult.Type(ast, ""),
      ),
    encode: ParseResult.succeed,
  }),
)

/** A proxy's URL; `http://` is the default scheme. Empty means no proxy, whatever the environment says. */
export const Proxy = Schema.compose(Unmasked, ProxyUrl)

/** The sources that apply to every task, and so are also settings. An empty value means the default. */
export const standing = {
  /** The Python package index: a known one by name, a URL, or a folder. */
  pipIndex: Unmasked,
  gitProxy: Proxy,
  pipProxy: Proxy,
  /** Where to get CIFAR-10: one of the task's mirrors by name, or the URL or path of an archive. */
  cifarMirror: Unmasked,
  cifarProxy: Proxy,
  /** The interpreter for a task's virtual environment or for PyTorch, by name or path. */
  python: Schema.Trim,
  /** How long a server may stay silent. */
  stallSeconds: expecting("seconds from 1 to 3600", Schema.Int.pipe(Schema.between(1, 3600))),
}

/** The keys whose values may hold a password. */
export const ADDRESSES = ["pipIndex", "gitProxy", "pipProxy", "cifarMirror", "cifarProxy"] as const

/** The sources for one install or evaluation. Any that are left out come from the settings. */
export const Sources = Schema.partial(
  Schema.Struct({
    /** One of the task's remotes by name, a URL, or the path of a repository. By default, the task's first. */
    remote: Schema.Trim,
    ...standing,
  }),
)
export type Sources = typeof Sources.Type
