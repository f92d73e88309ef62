import { type ReactNode, useState } from "react"
import { ask, type Input, Refused } from "./api.ts"
import { Button, Problem, Row, Section } from "./controls.tsx"
import { Field } from "./Field.tsx"
import { useAction, useShared } from "./hooks.ts"

export const Rules = (): ReactNode => {
  const { words, state, show } = useShared()
  const { toolBlacklist, forbiddenPaths } = state.settings
  const [resets, setResets] = useState(0)
  const { error, perform } = useAction()

  const saveList = (key: Input<"change-list">["key"], separator: RegExp) => async (text: string) => {
    const items = text.split(separator).filter((item) => item.trim() !== "")
    const { state: saved, problems } = await ask("change-list", { key, items })
    show(saved)
    if (problems.length > 0) throw new Refused([words.othersSaved, ...problems])
  }
  const reset = () =>
    perform(async () => {
      show(await ask("reset", { key: "toolBlacklist" }))
      setResets(resets + 1)
    })

  return (
    <Section title={words.rules}>
      <Row
        title={words.blacklist}
        hint={words.blacklistHint}
        control={<Button onClick={reset}>{words.reset}</Button>}
      >
        <Field
          key={resets}
          label={words.blacklist}
          shape="lines"
          value={toolBlacklist.join(" ")}
          save={saveList("toolBlacklist", /[\s,，]/)}
        />
        <Problem text={error} />
      </Row>
      <Row title={words.forbiddenPaths} hint={words.forbiddenPathsHint}>
        <Field
          label={words.forbiddenPaths}
          shape="lines"
          value={forbiddenPaths.join("\n")}
          placeholder="~/work/try-1/notes"
          save={saveList("forbiddenPaths", /\n/)}
        />
      </Row>
    </Section>
  )
}
