import type { ReactNode } from "react"
import { ask, type Catalog, type Polled } from "./api.ts"
import { Button, Problem, Row, Section, Select } from "./controls.tsx"
import { Fields, PickerRow, useFields } from "./Field.tsx"
import { folderOptions } from "./folders.ts"
import { useAction, useRemembered, useShared } from "./hooks.ts"
import { JobCard } from "./JobCard.tsx"
import { Prompt } from "./Prompt.tsx"
import { Sources } from "./Sources.tsx"
import { inLanguage, useInstallFolder, useWorkspace } from "./workspace.ts"

export const Install = ({ catalog }: { readonly catalog: Polled<Catalog> }): ReactNode => {
  const { words, show, isCurrent } = useShared()
  const [taskId, setTaskId] = useRemembered("task")
  const remote = useRemembered(`remote.${taskId}`)
  const { known, chosen, choose, folder } = useInstallFolder()
  const { record, view, showJob, isTaken, start, ...workspace } = useWorkspace(folder)
  const { commits, areSaved } = useFields()
  const { isBusy, error, perform } = useAction()

  const tasks = (catalog.value?.tasks ?? []).map((task) => inLanguage(task, words))
  const task = tasks.find(({ id }) => id === taskId)
  const chooseTask = (id: string): void => {
    setTaskId(id)
    void perform(() => ask("choose-task", { task: id }).then(show))
  }
  const install = () =>
    perform(async () => {
      if (!(await areSaved())) return
      // The folder is remembered, since DSH may reorder its workspaces and the prompt must stay in sight.
      choose(folder ?? "")
      await start("install", taskId, remote[0])
    })

  return (
    <Section title={words.install}>
      <Row
        title={words.task}
        hint={
          task && (
            <>
              {task.description}
              <div role="status">{words.defaultLimit(task.timeLimitMinutes, task.timeLimitEnabled)}</div>
            </>
          )
        }
        control={
          <Select
            label={words.task}
            value={task?.id ?? ""}
            options={[
              ...(task ? [] : [["", words.chooseTask] as const]),
              ...tasks.map(({ id, title }) => [id, title] as const),
            ]}
            onChange={chooseTask}
          />
        }
      >
        <Problem text={isCurrent ? (catalog.error ?? catalog.value?.phrases) : undefined} />
      </Row>
      <Fields value={commits}>
        <PickerRow
          label={words.workspace}
          hint={folder ?? words.workspaceHint}
          value={chosen}
          options={folderOptions(known)}
          placeholder="~/work/try-1"
          save={(path) => choose(path.trim())}
        />
        {task && <Sources task={task} remote={remote} />}
      </Fields>
      <div className="eg-actions">
        <Button primary disabled={isBusy || isTaken || !task} onClick={install}>
          {words.install}
        </Button>
      </div>
      <Problem text={error ?? (isCurrent ? workspace.error : undefined)} />
      {view?.job.kind === "install" && <JobCard key={view.job.id} view={view} onChange={showJob} />}
      {record?.installed?.prompt && (
        <Prompt
          key={record.path}
          task={record.installed.id}
          text={record.installed.prompt}
          workspace={record.path}
        />
      )}
    </Section>
  )
}
