import { type ReactNode, useState } from "react"
import { usePolled } from "./api.ts"
import { Button, Problem, Row, Status, Switch, Warning } from "./controls.tsx"
import { useAction, useShared, useTitles } from "./hooks.ts"

/** The status line is green only while the guard is on, has passed its test, and the host still answers. */
const HealthLine = (): ReactNode => {
  const { words, state, isCurrent } = useShared()
  const { enabled } = state.settings
  const { value: health, error } = usePolled("health", {}, 3000, `${enabled} ${isCurrent}`)
  if (!isCurrent || error) return <Status tone="bad">{words.healthUnknown}</Status>
  if (health?.problem) {
    return (
      <>
        <Status tone="bad">{enabled ? words.unhealthy : words.offAndUnhealthy}</Status>
        <Problem text={health.problem} />
      </>
    )
  }
  if (!enabled) return <Status tone={undefined}>{words.guardOff}</Status>
  return <Status tone={health && "good"}>{health ? words.healthy(health.backend) : words.testing}</Status>
}

export const MasterSwitch = (): ReactNode => {
  const { words, state, change } = useShared()
  const { enabled } = state.settings
  const titleOf = useTitles()
  const [isAsking, setAsking] = useState(false)
  const { error, perform } = useAction()

  const flip = (): void => {
    setAsking(false)
    void perform(() => change({ enabled: !enabled }))
  }
  const onChange = (): void => (state.busy.length > 0 ? setAsking(!isAsking) : flip())

  return (
    <Row
      title={words.master}
      hint={words.masterHint}
      control={<Switch label={words.master} isOn={enabled} onChange={onChange} />}
    >
      {isAsking && (
        <Warning
          actions={
            <>
              <Button primary onClick={flip}>
                {enabled ? words.switchOffAnyway : words.switchOnAnyway}
              </Button>
              <Button onClick={() => setAsking(false)}>{words.cancel}</Button>
            </>
          }
        >
          {enabled ? words.busyWhenOff : words.busyWhenOn}
          <ul>
            {state.busy.map(({ id, jobs }) => (
              <li key={id}>
                {titleOf(id)}
                {jobs > 0 && ` · ${words.backgroundJobs(jobs)}`}
              </li>
            ))}
          </ul>
        </Warning>
      )}
      <HealthLine />
      <Problem text={error} />
    </Row>
  )
}
