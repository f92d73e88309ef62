export { Proxy, Sources } from "@eval-guard/core/Sources"
export { redactPhrase, redact } from "@eval-guard/base/Passwords"
