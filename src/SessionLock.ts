export { durable, ephemeral, SessionBusy, type SessionLock } from "@eval-guard/core/SessionLock"
