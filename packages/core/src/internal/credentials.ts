/** Recognises files that may hold a secret. A false alarm costs a tool one file of settings, so doubt withholds. */
import { basename } from "node:path"

const SECRET_NAME =
  /secret|passw|credential|tokens?(?![a-z])|shadow|private|keytab|keystore|netrc|pgpass|^id_|^\.env|^auth\b|(^|[-_.])(api)?key$|\.(p12|pfx|jks|kdbx)$/i

export const hasSecretName = (path: string): boolean => SECRET_NAME.test(basename(path))

const KEY_OR_HASH = [
  /-----BEGIN [A-Z0-9 ]*(PRIVATE|Static) ?(KEY|key)|PuTTY-User-Key-File|AGE-SECRET-KEY-/,
  /\$(1|2[abxy]?|5|6|7|g?y|apr1|argon2\w*|scrypt|pbkdf2[\w-]*)\$[\w./=,+-]+\$[\w./+]{4}|\{S?SHA\d*\}\S|SCRAM-SHA-\d+\$/,
]

/** A key or key store in DER is a sequence that starts with a small version number. A certificate is not. */
const isBinaryKey = (bytes: Buffer): boolean =>
  /^30(..|81..|82....)02010[0-3]/.test(bytes.toString("hex", 0, 8))

const LOGIN_IN_URL = /:\/\/[^\s/@"'<>]+@/

const SECRET_WORD =
  "passw(?:or)?d|passphrase|secret|token|credentials?|authorization|(?:api|access|account|license|private)[-_.]?key|" +
  "(?:\\b|_)(?:auth|pass|pwd?|psk)|_key|requirepass|masterauth|bindpw|rootpw"

/** `name = value`, `name: value`, `<name>value`, `name="name" value="value"`, and `name value` at a line's end. */
const SECRET_SETTING = new RegExp(
  `(?:${SECRET_WORD})s?(?:_\\w{1,20})?(?:["']?[ \\t]*(?:=>|[:=]|value=)[ \\t]*["']?|>\\s*(?:<!\\[CDATA\\[)?|[ \\t]+["']?(?=\\S+[ \\t\\r]*$))([^\\s"'<]+)`,
  "gim",
)

/** Switches, ports, paths and variables are no secrets, and neither is the password in OpenSSL's own sample. */
const NO_SECRET =
  /^((.{1,3}|[Tt]rue|[Ff]alse|[Nn]one|null|\d+\/(tcp|udp)|(pass:)?insta)[,;]?$|[/~][a-z.]+\/|\$([{(]|[A-Z_]+$|[a-z_]+[/:]))/

const isInComment = (text: string, index: number): boolean =>
  /^\s*(#|;|%|\/\/\s|\*)/.test(text.slice(text.lastIndexOf("\n", index) + 1, index + 1))

/** In a comment, prose and examples are the rule. There a value counts only if it mixes letters and digits. */
const hasSecretSetting = (text: string): boolean =>
  [...text.matchAll(SECRET_SETTING)].some(
    ({ 1: value = "", index }) =>
      !NO_SECRET.test(value) &&
      (!isInComment(text, index) || (value.length >= 8 && /\d/.test(value) && /[a-z]/i.test(value))),
  )

/** Certificates, and digests that stand alone in a comment, look random and are public. */
const PUBLIC_NOISE = /-----BEGIN ([A-Z ]*CERTIFICATE)-----[^-]*-----END \1-----|^#[ \t]+[0-9A-F]{40,}\b/gm

/** A generated token is long, and changes between letters and digits more often than any name does. */
const hasRandomWord = (text: string): boolean =>
  (text.replace(PUBLIC_NOISE, "").match(/[A-Za-z0-9]{20,}/g) ?? []).some(
    (word) => (word.match(/\d[A-Za-z]/g) ?? []).length >= 3,
  )

/** A server is of no use without a network, and its address can itself be the token. */
const namesServer = (text: string): boolean =>
  (/^\s*</.test(text) ? /<url>\s*https?:/ : /^[ \t]*[\w@][^\n=#]*=\s*["']?https?:\/\//m).test(text)

const isBinary = (bytes: Buffer): boolean => bytes.subarray(0, 1024).includes(0)

const textOf = (bytes: Buffer): string =>
  bytes[0] === 0xff && bytes[1] === 0xfe ? bytes.toString("utf16le") : bytes.toString("latin1")

export const holdsKey = (bytes: Buffer): boolean => {
  const text = textOf(bytes)
  return isBinaryKey(bytes) || KEY_OR_HASH.some((pattern) => pattern.test(text))
}

/** For what packages generate, which is full of hashes and addresses. */
export const holdsLogin = (bytes: Buffer): boolean => {
  if (holdsKey(bytes)) return true
  if (isBinary(bytes) && bytes[0] !== 0xff) return false
  const text = textOf(bytes)
  return (
    LOGIN_IN_URL.test(text.replace(/^\s*[#;].*\b(example|user(name)?:pass).*$/gm, "")) ||
    hasSecretSetting(text)
  )
}

/** For settings, which someone may have written by hand. */
export const holdsCredentials = (bytes: Buffer): boolean =>
  holdsLogin(bytes) || (!isBinary(bytes) && (hasRandomWord(textOf(bytes)) || namesServer(textOf(bytes))))
