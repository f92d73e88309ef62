export {
  type CommandOptions,
  type GuardedSession,
  SessionClosed,
  SessionExpired,
  type Unavailable,
  type Verdict,
} from "@eval-guard/core/GuardedSession"
