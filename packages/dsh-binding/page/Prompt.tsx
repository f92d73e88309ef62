/** The prompt of the task that is installed in a workspace. */
import { type ReactNode, useState } from "react"
import { Button, CopyButton, Problem, Warning } from "./controls.tsx"
import { fillNewSession } from "./fill.ts"
import { useAction, useShared } from "./hooks.ts"

interface Props {
  readonly task: string
  readonly text: string
  readonly workspace: string
}

export const Prompt = ({ task, text, workspace }: Props): ReactNode => {
  const { dsh, words, state, change, closePage } = useShared()
  const [isAsking, setAsking] = useState(false)
  const { error, perform } = useAction()
  const fill = (): Promise<void> => fillNewSession(dsh, workspace, text).then(closePage)
  return (
    <div className="eg-card" role="group" aria-label={words.prompt}>
      <div>
        {words.prompt} · {task}
      </div>
      <pre tabIndex={0}>{text}</pre>
      <div className="eg-actions">
        <Button primary onClick={() => (state.settings.enabled ? perform(fill) : setAsking(true))}>
          {words.fill}
        </Button>
        <CopyButton text={text} />
      </div>
      {isAsking && (
        <Warning
          actions={
            <>
              <Button primary onClick={() => perform(() => change({ enabled: true }).then(fill))}>
                {words.switchOnAndFill}
              </Button>
              <Button onClick={() => perform(fill)}>{words.fillAnyway}</Button>
            </>
          }
        >
          {words.guardIsOff} {state.busy.length > 0 && words.busyWhenOn}
        </Warning>
      )}
      <Problem text={error} />
    </div>
  )
}
