/** Native controls in DSH's look, so that the keyboard and screen readers need nothing more. */
import type { Text } from "eval-guard/Phrase"
import { type ButtonHTMLAttributes, type ReactNode, useState } from "react"
import { useAction, useShared } from "./hooks.ts"

/** Shows each problem on a line of its own. */
export const Problem = ({
  text,
}: {
  readonly text: Text | ReadonlyArray<Text> | null | undefined
}): ReactNode => {
  const lines = [text ?? []].flat().map(useShared().say)
  return lines.length === 0 ? null : (
    <p className="eg-problem" role="alert">
      {lines.join("\n")}
    </p>
  )
}

export type Tone = "good" | "doubtful" | "bad" | undefined

export const Status = ({
  tone,
  children,
}: {
  readonly tone: Tone
  readonly children: ReactNode
}): ReactNode => (
  <span className="eg-status" role="status" data-tone={tone}>
    {children}
  </span>
)

export const Section = (props: { readonly title: string; readonly children: ReactNode }): ReactNode => (
  <section aria-label={props.title}>
    <h3>{props.title}</h3>
    {props.children}
  </section>
)

interface RowProps {
  readonly title: string
  readonly hint?: ReactNode
  readonly control?: ReactNode
  readonly children?: ReactNode
}

export const Row = ({ title, hint, control, children }: RowProps): ReactNode => (
  <div className="eg-row">
    <div className="eg-row-head">
      <div className="eg-row-text">
        {title}
        {hint ? <div className="eg-hint">{hint}</div> : null}
      </div>
      {control}
    </div>
    {children}
  </div>
)

export const Button = ({
  primary,
  ...props
}: { readonly primary?: boolean } & ButtonHTMLAttributes<HTMLButtonElement>): ReactNode => (
  <button type="button" className={primary ? "eg-button eg-primary" : "eg-button"} {...props} />
)

export const Switch = (props: {
  readonly label: string
  readonly isOn: boolean
  readonly onChange: (isOn: boolean) => void
}): ReactNode => (
  <button
    type="button"
    role="switch"
    className="eg-switch"
    aria-label={props.label}
    aria-checked={props.isOn}
    onClick={() => props.onChange(!props.isOn)}
  />
)

export interface SelectProps {
  readonly label: string
  readonly value: string
  readonly options: ReadonlyArray<readonly [value: string, text: string]>
  readonly onChange: (value: string) => void
}

export const Select = ({ label, value, options, onChange }: SelectProps): ReactNode => (
  <span className="eg-select">
    <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value)}>
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  </span>
)

export const Warning = (props: { readonly children: ReactNode; readonly actions: ReactNode }): ReactNode => (
  <div className="eg-warning" role="alert">
    {props.children}
    <div className="eg-actions">{props.actions}</div>
  </div>
)

export const Table = (props: {
  readonly title: string
  readonly columns: ReadonlyArray<string>
  readonly rows: ReadonlyArray<ReadonlyArray<ReactNode>>
}): ReactNode => (
  <div className="eg-scroll" tabIndex={0}>
    <table aria-label={props.title}>
      <thead>
        <tr>
          {props.columns.map((column, index) => (
            <th key={index}>{column}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {props.rows.map((row, line) => (
          <tr key={line}>
            {row.map((cell, index) => (
              <td key={index}>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  </div>
)

export const CopyButton = ({ text }: { readonly text: string }): ReactNode => {
  const { words } = useShared()
  const [copied, setCopied] = useState<string>()
  const { error, perform } = useAction()
  const copy = () => perform(() => navigator.clipboard.writeText(text).then(() => setCopied(text)))
  return (
    <>
      <Button onClick={copy}>{copied === text ? words.copied : words.copy}</Button>
      <Problem text={error} />
    </>
  )
}
