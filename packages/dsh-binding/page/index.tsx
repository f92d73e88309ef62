/** The module that DSH's page loads. It adds a section to the settings, and a notice above the composer. */
import type { ReactNode } from "react"
import type { Context } from "../src/internal/dshPage.ts"
import { ask, usePolled } from "./api.ts"
import { ChatNotice } from "./ChatNotice.tsx"
import { Evaluate } from "./Evaluate.tsx"
import { type Language, type Shared, SharedContext, useStore } from "./hooks.ts"
import { Install } from "./Install.tsx"
import { MasterSwitch } from "./MasterSwitch.tsx"
import { Refusals } from "./Refusals.tsx"
import { Rules } from "./Rules.tsx"
import style from "./style.css"
import { TimeLimit } from "./TimeLimit.tsx"
import { say, wordsFor } from "./words/index.ts"

const useLanguage = (dsh: Context): Language => {
  const words = wordsFor(useStore(dsh.locale).active)
  return { words, say: (phrase) => say(words, phrase) }
}

const Page = ({ dsh, close }: { readonly dsh: Context; readonly close: () => void }): ReactNode => {
  const language = useLanguage(dsh)
  const { value: state, error, set: show } = usePolled("state", {}, 500)
  const catalog = usePolled("tasks", {}, 10_000)
  const change: Shared["change"] = (changes) => ask("change", changes).then(show)
  return (
    <div className="eg-page" lang={language.words.language}>
      <style>{style}</style>
      {error && (
        <p className="eg-problem" role="alert">
          {language.words.unreachable(language.say(error))}
        </p>
      )}
      {state && (
        <SharedContext.Provider
          value={{ ...language, dsh, state, isCurrent: !error, show, change, closePage: close }}
        >
          <MasterSwitch />
          <TimeLimit />
          <Install catalog={catalog} />
          <Evaluate tasks={catalog.value?.tasks ?? []} />
          <Rules />
          <Refusals />
        </SharedContext.Provider>
      )}
    </div>
  )
}

const Dock = ({ dsh, id }: { readonly dsh: Context; readonly id: string }): ReactNode => (
  <>
    <style>{style}</style>
    <ChatNotice id={id} {...useLanguage(dsh)} />
  </>
)

export const inject = ["slots", "locale", "workspaces", "sessions", "conversation"]

export const apply = (dsh: Context): void => {
  const entry = { id: "eval-guard", order: 100 }
  const label = (): string => wordsFor(dsh.locale.getSnapshot().active).title
  dsh.slots.inject("settings.section", () =>
    dsh.slots.register({ ...entry, name: "settings.section", label }, ({ close }) => (
      <Page dsh={dsh} close={close} />
    )),
  )
  dsh.slots.inject("conversation.input.dock", () =>
    dsh.slots.register({ ...entry, name: "conversation.input.dock" }, ({ sessionId }) => (
      <Dock dsh={dsh} id={sessionId} />
    )),
  )
}
