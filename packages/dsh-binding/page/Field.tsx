/** Text fields. What was typed is saved, or else stays in the field with the reason why it was refused. */
import { createContext, type KeyboardEvent, type ReactNode, useContext, useEffect, useState } from "react"
import { Problem, Row, Select, type SelectProps } from "./controls.tsx"
import { useAction, useShared } from "./hooks.ts"

type Commit = () => Promise<boolean>

const FieldsContext = createContext(new Set<Commit>())

/** Lets a button wait for the fields in `Fields`: `areSaved` saves them, and is false if one is refused. */
export const useFields = () => {
  const [commits] = useState(() => new Set<Commit>())
  const areSaved = async (): Promise<boolean> =>
    (await Promise.all([...commits].map((commit) => commit()))).every(Boolean)
  return { commits, areSaved }
}

export const Fields = FieldsContext.Provider

interface FieldProps {
  readonly label: string
  readonly value: string
  readonly placeholder?: string | undefined
  readonly shape?: "short" | "wide" | "lines"
  readonly isRequired?: boolean
  readonly save: (text: string) => Promise<unknown> | void
}

/** A text field that saves when it loses the focus, on Enter, and on Escape. */
export const Field = ({ label, value, placeholder, shape, isRequired, save }: FieldProps): ReactNode => {
  const { words, closePage } = useShared()
  const [draft, setDraft] = useState<string>()
  const [refusedAtEscape, setRefusedAtEscape] = useState<string>()
  const { error, perform } = useAction()
  const commit: Commit = () =>
    perform(async () => {
      if (isRequired && (draft ?? value).trim() === "") throw new Error(words.required)
      if (draft !== undefined && draft !== value) await save(draft)
      setDraft((newest) => (newest === draft ? undefined : newest))
    })
  const commits = useContext(FieldsContext)
  useEffect(() => {
    commits.add(commit)
    return () => void commits.delete(commit)
  })

  // DSH closes its settings on Escape. Text that is refused holds them open once, so that the reason is seen.
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.nativeEvent.isComposing) return event.stopPropagation()
    if (event.key === "Enter" && shape !== "lines") void commit()
    if (event.key !== "Escape" || draft === undefined || draft === refusedAtEscape) return
    event.stopPropagation()
    void commit().then((isSaved) => (isSaved ? closePage() : setRefusedAtEscape(draft)))
  }
  const common = {
    "aria-label": label,
    "aria-invalid": error !== undefined,
    value: draft ?? value,
    placeholder,
    spellCheck: false,
    onChange: (event: { readonly target: { readonly value: string } }) => setDraft(event.target.value),
    onBlur: () => void (draft !== undefined && commit()),
    onKeyDown,
  }
  return (
    <div className={`eg-field eg-${shape ?? "pill"}`}>
      {shape === "lines" ? <textarea rows={4} {...common} /> : <input {...common} />}
      <Problem text={error} />
    </div>
  )
}

const OTHER = "\u0000other"

interface PickerProps extends Omit<FieldProps, "shape" | "isRequired"> {
  /** The hint describes `value`, and so is hidden while the user types another. */
  readonly hint?: ReactNode
  /** The menu's entries. An empty `value` stands for the first one. */
  readonly options: SelectProps["options"]
}

/** A menu of known values, whose last entry opens a field for any other. */
export const PickerRow = ({ label, hint, value, options, placeholder, save }: PickerProps): ReactNode => {
  const { words } = useShared()
  const [wantsOther, setWantsOther] = useState(false)
  const { error, perform } = useAction()
  const known = value === "" ? options[0]?.[0] : options.find(([option]) => option === value)?.[0]
  const chosen = wantsOther ? OTHER : (known ?? OTHER)
  const choose = (option: string): void => {
    setWantsOther(option === OTHER)
    if (option !== OTHER) void perform(async () => save(option))
  }
  const saveOther = async (text: string): Promise<void> => {
    await save(text)
    setWantsOther(false)
  }
  return (
    <Row
      title={label}
      hint={wantsOther ? undefined : hint}
      control={
        <Select label={label} value={chosen} options={[...options, [OTHER, words.other]]} onChange={choose} />
      }
    >
      {chosen === OTHER && (
        <Field
          label={words.otherOf(label)}
          shape="wide"
          isRequired
          value={known === undefined ? value : ""}
          placeholder={placeholder}
          save={saveOther}
        />
      )}
      <Problem text={error} />
    </Row>
  )
}
