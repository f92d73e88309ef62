export { type Entry, make, type SessionList } from "@eval-guard/core/SessionList"
