/** @deprecated Use `eval-guard/SessionLock`. */
export { type SessionLock as Claim, durable, ephemeral, SessionBusy } from "./SessionLock.ts"
