/** What the sections for installing and for evaluating both need to know of a folder. */
import { ask, type JobView, type Task, usePolled } from "./api.ts"
import { useRemembered, useShared, useStore } from "./hooks.ts"
import type { Words } from "./words/en.ts"

export const isRunning = ({ job }: JobView): boolean => job.state === "queued" || job.state === "running"

export const inLanguage = (task: Task, { language }: Words): Task => ({
  ...task,
  ...task.translations[language],
})

/** Where Install puts a task: the folder last chosen, or else DSH's first workspace. */
export const useInstallFolder = () => {
  const [chosen, choose] = useRemembered("workspace")
  const known = useStore(useShared().dsh.workspaces.list).items
  return { known, chosen, choose, folder: chosen || known[0]?.path }
}

export const useWorkspace = (workspace: string | undefined) => {
  const input = workspace === undefined ? undefined : { workspace }
  const latest = usePolled("latest-job", input, 700)
  const view = latest.value ?? undefined
  const { value, error } = usePolled("workspace", input, 5000, `${view?.job.id} ${view?.job.state}`)
  return {
    record: value,
    error: latest.error ?? error,
    view,
    showJob: latest.set,
    isTaken: view !== undefined && isRunning(view),
    start: async (kind: "install" | "evaluate", task: string, remote: string): Promise<void> => {
      if (input !== undefined) latest.set(await ask("start", { kind, task, remote, ...input }))
    },
  }
}
