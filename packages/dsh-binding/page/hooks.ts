import type { Field, Text } from "eval-guard/Phrase"
import { createContext, useContext, useState, useSyncExternalStore } from "react"
import type { Context, Store } from "../src/internal/dshPage.ts"
import { type Input, problemsOf, type State } from "./api.ts"
import type { Words } from "./words/en.ts"

export interface Language {
  readonly words: Words
  readonly say: (phrase: Field) => string
}

export interface Shared extends Language {
  readonly dsh: Context
  readonly state: State
  /** Whether the host still answers. If it does not, `state` is the last one that it sent. */
  readonly isCurrent: boolean
  readonly show: (state: State) => void
  readonly change: (changes: Input<"change">) => Promise<void>
  readonly closePage: () => void
}

export const SharedContext = createContext<Shared | undefined>(undefined)

export const useShared = (): Shared => {
  const shared = useContext(SharedContext)
  if (shared === undefined) throw new Error("This component belongs inside eval-guard's page.")
  return shared
}

export const useStore = <Value>(store: Store<Value>): Value =>
  useSyncExternalStore(
    (listener) => store.subscribe(listener),
    () => store.getSnapshot(),
  )

export const useTitles = (): ((sessionId: string) => string) => {
  const { byId } = useStore(useShared().dsh.sessions.list)
  return (id) => byId[id]?.displayTitle ?? id.slice(-8)
}

/** Runs what a control does, and keeps its failure for showing beside that control. `perform` says if it worked. */
export const useAction = () => {
  const [isBusy, setBusy] = useState(false)
  const [error, setError] = useState<ReadonlyArray<Text>>()
  const perform = async (action: () => Promise<unknown>): Promise<boolean> => {
    setBusy(true)
    const problems = await action().then(() => undefined, problemsOf)
    setError(problems)
    setBusy(false)
    return problems === undefined
  }
  return { isBusy, error, perform }
}

export type Remembered = readonly [value: string, set: (value: string) => void]

const listeners = new Set<() => void>()

/** A choice that this browser remembers. */
export const useRemembered = (name: string): Remembered => {
  const key = `eval-guard.${name}`
  const value = useStore({
    getSnapshot: () => localStorage.getItem(key) ?? "",
    subscribe: (listener) => {
      listeners.add(listener)
      return () => listeners.delete(listener)
    },
  })
  return [
    value,
    (next) => {
      localStorage.setItem(key, next)
      for (const listener of listeners) listener()
    },
  ]
}
