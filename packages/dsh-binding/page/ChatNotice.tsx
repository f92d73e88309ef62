/** Says in the chat itself that the time limit has stopped the work, or that the guard is not in force. */
import type { ReactNode } from "react"
import { usePolled } from "./api.ts"
import type { Language } from "./hooks.ts"

export const ChatNotice = ({ id, words, say }: Language & { readonly id: string }): ReactNode => {
  const { cutOffAfterMinutes, problem } = usePolled("conversation", { id }, 1000).value ?? {}
  const text = problem
    ? words.notInForce(say(problem))
    : cutOffAfterMinutes && words.timeIsUp(cutOffAfterMinutes)
  return text ? (
    <div className="eg-warning eg-notice" role="alert" lang={words.language}>
      {text}
    </div>
  ) : null
}
