import type { ReactNode } from "react"
import type { State } from "./api.ts"
import { Problem, Row, Switch, Table } from "./controls.tsx"
import { Field } from "./Field.tsx"
import { shortName } from "./folders.ts"
import { useAction, useShared, useTitles } from "./hooks.ts"

const clock = (millis: number): string => {
  const seconds = Math.max(0, Math.ceil(millis / 1000))
  const twoDigits = (value: number): string => `${Math.floor(value) % 60}`.padStart(2, "0")
  return `${Math.floor(seconds / 3600)}:${twoDigits(seconds / 60)}:${twoDigits(seconds)}`
}

export const TimeLimit = (): ReactNode => {
  const { words, state, isCurrent, change } = useShared()
  const { timeLimitEnabled, timeLimitMinutes } = state.settings
  const titleOf = useTitles()
  const { error, perform } = useAction()

  const saveMinutes = (text: string): Promise<void> => {
    const minutes = Number(text.normalize("NFKC"))
    return minutes > 0 ? change({ timeLimitMinutes: minutes }) : Promise.reject(new Error(words.badMinutes))
  }
  // The time left is measured by the host's clock, which enforces the deadline, not the browser's.
  const timeLeft = ({ deadline, wasCutOff }: State["sessions"][number]): string => {
    if (deadline.state === "running") return isCurrent ? clock(deadline.endsAt - state.now) : "?"
    if (deadline.state === "unlimited") return words.noLimit
    return wasCutOff ? words.cutOff : words.finishedInTime
  }
  const folders = state.sessions.map(({ workspace }) => workspace)

  return (
    <Row
      title={words.timeLimit}
      hint={words.timeLimitHint}
      control={
        <>
          <Field label={words.minutes} shape="short" value={`${timeLimitMinutes}`} save={saveMinutes} />
          <span className="eg-hint">{words.minutesUnit}</span>
          <Switch
            label={words.timeLimit}
            isOn={timeLimitEnabled}
            onChange={(isOn) => perform(() => change({ timeLimitEnabled: isOn }))}
          />
        </>
      }
    >
      <Problem text={error} />
      {state.sessions.length > 0 && (
        <Table
          title={words.conversations}
          columns={[words.conversation, words.workspace, words.timeLeft]}
          rows={state.sessions.map((session) => [
            titleOf(session.id),
            <span key="folder" title={session.workspace}>
              {shortName(session.workspace, folders)}
            </span>,
            timeLeft(session),
          ])}
        />
      )}
    </Row>
  )
}
