/** Talks to the plugin's host half. Both come from one build, so they share its types. */
import type { Text } from "eval-guard/Phrase"
import { useEffect, useRef, useState } from "react"
import type { Endpoint } from "../src/internal/endpoint.ts"
import type { GuardApi } from "../src/internal/guardApi.ts"
import type { TaskApi } from "../src/internal/taskApi.ts"

type Api = GuardApi & TaskApi

export type Input<Name extends keyof Api> =
  Api[Name] extends Endpoint<infer In, unknown, unknown> ? In : never
export type Output<Name extends keyof Api> =
  Api[Name] extends Endpoint<unknown, infer Out, unknown> ? Out : never

export type State = Output<"state">
export type Catalog = Output<"tasks">
export type Task = Catalog["tasks"][number]
export type JobView = Output<"start">
export type Shown = Output<"workspace">["results"][number]

/** The problems that the host reported. The page translates them when it shows them. */
export class Refused extends Error {
  constructor(readonly problems: ReadonlyArray<Text>) {
    super("The host refused.")
  }
}

export const problemsOf = (error: unknown): ReadonlyArray<Text> => {
  if (error instanceof Refused) return error.problems
  return [error instanceof Error ? error.message : String(error)]
}

const NO_ANSWER = { code: "page.noAnswer", fields: {}, text: "DSH cannot be reached." }

const send = async <Name extends keyof Api>(name: Name, input: Input<Name>): Promise<Output<Name>> => {
  const response = await fetch(`/api/eval-guard/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(input),
  }).catch(() => Promise.reject(new Refused([NO_ANSWER])))
  const reply: { value: Output<Name>; error?: { phrase: Text } } | undefined = await response
    .json()
    .catch(() => undefined)
  if (!response.ok || reply === undefined)
    throw new Refused([reply?.error?.phrase ?? `HTTP ${response.status}`])
  return reply.value
}

let changesSoFar: Promise<unknown> = Promise.resolve()

/** Sends requests in order, since a field is saved on blur, just before the click that needs its value. */
export const ask: typeof send = (name, input) => {
  const answer = changesSoFar.then(() => send(name, input))
  changesSoFar = answer.catch(() => undefined)
  return answer
}

export interface Polled<Value> {
  readonly value: Value | undefined
  readonly error: ReadonlyArray<Text> | undefined
  /** Sets the value now, and discards the answer to any poll that is still on its way. */
  readonly set: (value: Value) => void
}

/**
 * Asks again `millis` after each answer, and at once when `occasion` changes, for as long as the component is shown.
 * With no input it asks nothing.
 */
export const usePolled = <Name extends keyof Api>(
  name: Name,
  input: Input<Name> | undefined,
  millis: number,
  occasion?: string,
): Polled<Output<Name>> => {
  const key = JSON.stringify(input)
  const [latest, setLatest] = useState<{ key: string; value?: Output<Name>; error?: ReadonlyArray<Text> }>()
  const changes = useRef(0)

  useEffect(() => {
    if (input === undefined) return undefined
    let timer: number | undefined
    let isShown = true
    const poll = async (): Promise<void> => {
      const changesBefore = changes.current
      const answer = await send(name, input).then(
        (value) => ({ value }),
        (error: unknown) => ({ error: problemsOf(error) }),
      )
      if (!isShown) return
      if (changes.current === changesBefore) {
        setLatest((earlier) => ({
          ...(earlier?.key === key && earlier.value !== undefined && { value: earlier.value }),
          key,
          ...answer,
        }))
      }
      timer = window.setTimeout(poll, millis)
    }
    void poll()
    return () => {
      isShown = false
      window.clearTimeout(timer)
    }
  }, [name, key, millis, occasion])

  const current = latest?.key === key ? latest : undefined
  return {
    value: current?.value,
    error: current?.error,
    set: (value) => {
      changes.current++
      setLatest({ key, value })
    },
  }
}
