import type { ReactNode } from "react"
import type { State } from "./api.ts"
import { Section, Table } from "./controls.tsx"
import { useShared, useTitles } from "./hooks.ts"

export const RefusalTable = (props: {
  readonly title: string
  readonly refusals: State["refusals"]
}): ReactNode => {
  const { words } = useShared()
  const titleOf = useTitles()
  const rows = props.refusals.map(({ time, session, access, target, by, isSecret }) => [
    new Date(time).toLocaleString(words.language, {
      month: "numeric",
      day: "numeric",
      hour: "2-digit",
      minute: "2-digit",
      hour12: false,
    }),
    titleOf(session),
    words.access[access],
    <code key={target} title={by} data-secret={isSecret}>
      {target}
    </code>,
  ])
  return (
    <Table
      title={props.title}
      columns={[words.time, words.conversation, words.attempt, words.target]}
      rows={rows}
    />
  )
}

export const Refusals = (): ReactNode => {
  const { words, state } = useShared()
  const { refusals, refusalCount } = state
  return (
    <Section title={words.refusals}>
      <p className="eg-hint">
        {refusalCount === 0 ? words.noRefusals : words.refusalTotal(refusalCount, refusals.length)}
      </p>
      {refusals.length > 0 && <RefusalTable title={words.refusals} refusals={refusals} />}
    </Section>
  )
}
