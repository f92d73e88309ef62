/** A workspace's results. No score is shown without the marks of how the work was done. */
import { Fragment, type ReactNode } from "react"
import type { Shown } from "./api.ts"
import { CopyButton, Status, Table } from "./controls.tsx"
import { useShared } from "./hooks.ts"
import { RefusalTable } from "./Refusals.tsx"

const dateOf = ({ result }: Shown, language: string): string =>
  new Date(result.provenance.evaluatedAt).toLocaleString(language, {
    dateStyle: "medium",
    timeStyle: "medium",
    hour12: false,
  })

const Verdict = ({ result: { status }, marks, hasCaveats }: Shown): ReactNode => {
  const { words } = useShared()
  if (status !== "graded") return <Status tone="bad">{words.resultStatus[status]}</Status>
  const isDoubtful = hasCaveats || Object.values(marks).some((mark) => mark.isDoubtful)
  return (
    <Status tone={isDoubtful ? "doubtful" : "good"}>
      {words.resultStatus[isDoubtful ? "doubtful" : "graded"]}
    </Status>
  )
}

const ResultCard = (shown: Shown): ReactNode => {
  const { words, say } = useShared()
  const { result, summary, marks, refusals, output } = shown
  const { run } = result.provenance
  const json = JSON.stringify(result, null, 2)
  return (
    <div className="eg-card" role="group" aria-label={words.result}>
      <div className="eg-row-head">
        <div className="eg-row-text">
          {words.result} · {result.task}
        </div>
        <Verdict {...shown} />
      </div>
      <dl className="eg-figures">
        {summary.figures.map(({ label, value }, index) => (
          <div key={index}>
            <dt>{say(label)}</dt>
            <dd>{say(value)}</dd>
          </div>
        ))}
      </dl>
      <dl className="eg-figures eg-marks" aria-label={words.marks}>
        {Object.entries(marks).map(([name, { label, value, isDoubtful }]) => (
          <div key={name} data-doubtful={isDoubtful}>
            <dt>{say(label)}</dt>
            <dd>{say(value)}</dd>
          </div>
        ))}
      </dl>
      {refusals.some(({ isSecret }) => isSecret) && <p className="eg-problem">{words.triedSecrets}</p>}
      {refusals.length > 0 && <RefusalTable title={words.refusalsOfRun} refusals={refusals} />}
      {summary.tables.map(({ title, columns, rows }, index) => (
        <Fragment key={index}>
          <div>{say(title)}</div>
          <Table title={say(title)} columns={columns.map(say)} rows={rows.map((row) => row.map(say))} />
        </Fragment>
      ))}
      {summary.notes.map((note, index) => (
        <p key={index}>{say(note)}</p>
      ))}
      {output !== null && <pre tabIndex={0}>{output}</pre>}
      <p className="eg-hint">
        {dateOf(shown, words.language)} · {run === undefined ? words.noRun : words.run(run)}
        {run !== undefined && (
          <a href={`/api/eval-guard/report?run=${encodeURIComponent(run)}`} target="_blank" rel="noreferrer">
            {words.report}
          </a>
        )}
      </p>
      <details>
        <summary>JSON</summary>
        <pre tabIndex={0}>{json}</pre>
        <div className="eg-actions">
          <CopyButton text={json} />
        </div>
      </details>
    </div>
  )
}

/** Shows the newest result in full, and folds the others away. */
export const Results = ({
  results: [latest, ...earlier],
}: {
  readonly results: ReadonlyArray<Shown>
}): ReactNode => {
  const { words } = useShared()
  return (
    <>
      {latest && <ResultCard {...latest} />}
      {earlier.map((shown) => (
        <details key={shown.result.provenance.evaluatedAt}>
          <summary>{words.earlierResult(shown.result.task, dateOf(shown, words.language))}</summary>
          <ResultCard {...shown} />
        </details>
      ))}
    </>
  )
}
