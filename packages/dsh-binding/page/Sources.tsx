/** The download options of one task. The task's data decides which options are shown. */
import type { ReactNode } from "react"
import type { Task } from "./api.ts"
import { Row } from "./controls.tsx"
import { Field, PickerRow } from "./Field.tsx"
import { type Remembered, useShared } from "./hooks.ts"

const NAMES: Readonly<Record<string, string>> = {
  github: "GitHub",
  gitee: "Gitee",
  gitcode: "GitCode",
  pypi: "PyPI",
  tuna: "TUNA",
  aliyun: "Aliyun",
  tencent: "Tencent",
  bfsu: "BFSU",
  sjtu: "SJTU",
  toronto: "Toronto",
  cave: "Toronto Cave",
}

interface Props {
  readonly task: Task
  /** The chosen remote. It belongs to one task, so the browser remembers it and the settings do not. */
  readonly remote: Remembered
}

export const Sources = ({ task, remote: [remote, setRemote] }: Props): ReactNode => {
  const { words, state, change } = useShared()
  return task.choices.map(({ key, known }) => {
    const { label, hint, placeholder } = words.sources[key]
    const field = {
      label,
      placeholder,
      value: key === "remote" ? remote : state.settings[key],
      save: (value: string) => (key === "remote" ? setRemote(value) : change({ [key]: value })),
    }
    const options = known.map((name) => [name, words.mirrors[name] ?? NAMES[name] ?? name] as const)
    return known.length > 0 ? (
      <PickerRow key={`${task.id} ${key}`} {...field} hint={hint} options={options} />
    ) : (
      <Row key={key} title={label} hint={hint} control={<Field {...field} />} />
    )
  })
}
