/** Grades the open conversation's folder as the task that is installed there. No choice here changes a setting. */
import { type ReactNode, useState } from "react"
import { openConversation } from "../src/internal/versions.ts"
import type { Task } from "./api.ts"
import { Button, Problem, Row, Section, Select, Warning } from "./controls.tsx"
import { Fields, PickerRow, useFields } from "./Field.tsx"
import { folderOptions } from "./folders.ts"
import { useAction, useRemembered, useShared, useStore } from "./hooks.ts"
import { JobCard } from "./JobCard.tsx"
import { Results } from "./Results.tsx"
import { Sources } from "./Sources.tsx"
import { inLanguage, useInstallFolder, useWorkspace } from "./workspace.ts"

export const Evaluate = ({ tasks }: { readonly tasks: ReadonlyArray<Task> }): ReactNode => {
  const { dsh, words, state, isCurrent } = useShared()
  const [chosenFolder, setChosenFolder] = useState<string>()
  const [chosenTask, setChosenTask] = useState<string>()
  const [isAsking, setAsking] = useState(false)
  const [showsSources, setShowsSources] = useState(false)
  const install = useInstallFolder()
  const current = openConversation(useStore(dsh.sessions.list))?.cwd
  const folder = chosenFolder ?? current ?? install.folder
  const { record, view, showJob, isTaken, start, ...workspace } = useWorkspace(folder)
  const { commits, areSaved } = useFields()
  const { isBusy, error, perform } = useAction()

  const installed = record?.installed ?? undefined
  const reference = chosenTask ?? installed?.reference ?? ""
  const task = tasks.find(({ id }) => id === reference)
  const remote = useRemembered(`remote.${reference}`)
  const doubts = [
    installed !== undefined && reference !== installed.reference && words.otherTask(installed.id, reference),
    state.busy.some((conversation) => conversation.workspace === record?.path) && words.stillWorking,
  ].filter((doubt) => doubt !== false)

  const chooseFolder = (path: string): void => {
    setChosenFolder(path.trim())
    setChosenTask(undefined)
    setAsking(false)
  }
  const evaluate = (isConfirmed: boolean) => () =>
    perform(async () => {
      if (!(await areSaved())) return
      const mustAsk = doubts.length > 0 && !isConfirmed
      setAsking(mustAsk)
      if (!mustAsk) await start("evaluate", reference, remote[0])
    })

  const folders = [...install.known, ...[current, install.folder].flatMap((path) => (path ? [{ path }] : []))]
  const isListed = tasks.some(({ id }) => id === installed?.reference)
  return (
    <Section title={words.evaluation}>
      <Fields value={commits}>
        <PickerRow
          label={words.folderToEvaluate}
          hint={folder}
          value={folder ?? ""}
          options={folderOptions(folders)}
          placeholder="~/work/try-1"
          save={chooseFolder}
        />
        <Row
          title={words.gradeAs}
          hint={record && (installed ? words.installedHere(installed.id) : words.nothingInstalled)}
          control={
            <Select
              label={words.gradeAs}
              value={reference}
              options={[
                ...(isListed
                  ? []
                  : [[installed?.reference ?? "", installed?.id ?? words.chooseTask] as const]),
                ...tasks.map((one) => [one.id, inLanguage(one, words).title] as const),
              ]}
              onChange={setChosenTask}
            />
          }
        />
        {task !== undefined && task.choices.length > 0 && (
          <details onToggle={(event) => setShowsSources(event.currentTarget.open)}>
            <summary>{words.sourcesForGrading}</summary>
            {showsSources && <Sources task={task} remote={remote} />}
          </details>
        )}
      </Fields>
      <div className="eg-actions">
        <Button primary disabled={isBusy || isTaken || !record || reference === ""} onClick={evaluate(false)}>
          {folder === current ? words.evaluateCurrent : words.evaluateChosen}
        </Button>
      </div>
      {isAsking && doubts.length > 0 && (
        <Warning
          actions={
            <>
              <Button primary onClick={evaluate(true)}>
                {words.evaluateAnyway}
              </Button>
              <Button onClick={() => setAsking(false)}>{words.cancel}</Button>
            </>
          }
        >
          {doubts.map((doubt) => (
            <p key={doubt}>{doubt}</p>
          ))}
        </Warning>
      )}
      <Problem text={error ?? (isCurrent ? workspace.error : undefined)} />
      {view?.job.kind === "evaluate" && <JobCard key={view.job.id} view={view} onChange={showJob} />}
      <Results results={record?.results ?? []} />
    </Section>
  )
}
