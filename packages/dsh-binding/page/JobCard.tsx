/** A workspace's latest job: its state, its progress and its log. */
import { type ReactNode, useLayoutEffect, useRef } from "react"
import { ask, type JobView } from "./api.ts"
import { Button, Problem, Status } from "./controls.tsx"
import { useAction, useShared } from "./hooks.ts"
import { isRunning } from "./workspace.ts"

/** Shows a log and scrolls to its end, unless the reader has scrolled away from it. */
const Log = ({ text }: { readonly text: string }): ReactNode => {
  const { words } = useShared()
  const box = useRef<HTMLPreElement>(null)
  const isAtEnd = useRef(true)
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight)
  }, [text])
  return (
    <pre
      ref={box}
      role="log"
      aria-label={words.log}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
        (isAtEnd.current = scrollHeight - scrollTop - clientHeight < 8)
      }
    >
      {text}
    </pre>
  )
}

export const JobCard = ({
  view,
  onChange,
}: {
  readonly view: JobView
  readonly onChange: (view: JobView) => void
}): ReactNode => {
  const { words, say } = useShared()
  const { job, log } = view
  const { isBusy, error, perform } = useAction()
  const hasFailed = job.state === "failed" || job.state === "interrupted"
  return (
    <div className="eg-card" role="group" aria-label={words.job}>
      <div className="eg-row-head">
        <div className="eg-row-text">
          {words.jobKind[job.kind]} · {job.task}
        </div>
        <Status tone={hasFailed ? "bad" : undefined}>{words.jobState[job.state]}</Status>
        {isRunning(view) && (
          <Button
            disabled={isBusy}
            onClick={() => perform(() => ask("cancel", { id: job.id }).then(onChange))}
          >
            {words.cancel}
          </Button>
        )}
      </div>
      {isRunning(view) && (
        <label className="eg-hint">
          {say(job.stepPhrase ?? job.step ?? "")}
          <progress max={100} value={job.progress ?? undefined} />
        </label>
      )}
      <Problem text={error ?? job.error?.phrase ?? job.error?.message} />
      <details open={isRunning(view)}>
        <summary>{words.log}</summary>
        <Log text={log} />
      </details>
    </div>
  )
}
