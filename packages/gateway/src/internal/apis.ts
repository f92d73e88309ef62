/** The three APIs: their usual variables, their headers, and the only routes that lead to a provider. */
import type { Api } from "../Access.ts"
import * as Anthropic from "./allowed/anthropic.ts"
import * as Chat from "./allowed/chat.ts"
import * as Gemini from "./allowed/gemini.ts"
import * as Responses from "./allowed/responses.ts"
import type { Inspection, Shape } from "./allowed/shape.ts"
import { anthropic } from "./formats/anthropic.ts"
import { chat } from "./formats/chat.ts"
import type { Format } from "./formats/format.ts"
import { gemini } from "./formats/gemini.ts"
import { responses } from "./formats/responses.ts"
import { pick, pickList } from "./json.ts"

type Body = Readonly<Record<string, unknown>>

export interface Route {
  /** Matches the whole path. The group `onward` follows the endpoint, and `model` names the model if the body does not. */
  readonly path: RegExp
  /** The one query that passes. */
  readonly query?: string
  readonly shape: Shape
  /** A route without a format only counts tokens, and costs nothing. */
  readonly format?: Format
  /** Gives the fields that the gateway sets. */
  readonly overrides?: (body: Body) => Body
  /** Gives a test for the events that come only because of those fields, and so would surprise the agent. */
  readonly unasked?: (body: Body) => (frame: unknown) => boolean
}

export interface Definition {
  readonly endpoint: string
  /** The host's key is in the first of these that is set, and the sandbox's stand-in in the very first. */
  readonly keyVariables: readonly [string, ...ReadonlyArray<string>]
  readonly endpointVariables: ReadonlyArray<string>
  /** What the API's SDKs expect at the end of a base URL. */
  readonly basePath: string
  readonly headers: (
    key: string,
    given: (name: string) => string,
    inspection: Inspection,
  ) => Record<string, string>
  readonly routes: ReadonlyArray<Route>
}

const betasIn = (header: string, { added, droppedFields }: Inspection): string =>
  header
    .split(/\s*,\s*/)
    .filter((beta) => {
      const path = `anthropic-beta.${beta}`
      const passes = Anthropic.BETAS.has(beta.replace(/-\d{4}-?\d\d-?\d\d$/, "")) || added.has(path)
      if (!passes && beta !== "") droppedFields.add(path)
      return passes
    })
    .join(",")

const geminiPath = (method: string): RegExp =>
  new RegExp(`^(?<onward>/v1(beta|alpha)?/models/(?<model>.+):${method})$`)

export const APIS: Readonly<Record<Api, Definition>> = {
  openai: {
    endpoint: "https://api.openai.com/v1",
    keyVariables: ["OPENAI_API_KEY"],
    endpointVariables: ["OPENAI_BASE_URL", "OPENAI_API_BASE"],
    basePath: "/v1",
    headers: (key) => ({ authorization: `Bearer ${key}` }),
    routes: [
      {
        path: /^\/v1(?<onward>\/chat\/completions)$/,
        shape: Chat.request,
        format: chat,
        overrides: ({ stream }) => (stream ? { stream_options: { include_usage: true } } : {}),
        unasked: (body) => (frame) =>
          !pick(body, "stream_options", "include_usage") &&
          Boolean(pick(frame, "usage")) &&
          pickList(frame, "choices").length === 0,
      },
      {
        path: /^\/v1(?<onward>\/responses)$/,
        shape: Responses.request,
        format: responses,
        overrides: () => ({ store: false }),
      },
    ],
  },
  anthropic: {
    endpoint: "https://api.anthropic.com",
    keyVariables: ["ANTHROPIC_API_KEY"],
    endpointVariables: ["ANTHROPIC_BASE_URL"],
    basePath: "",
    headers: (key, given, inspection) => {
      const betas = betasIn(given("anthropic-beta"), inspection)
      return {
        "x-api-key": key,
        "anthropic-version": /^\d{4}-\d\d-\d\d$/.exec(given("anthropic-version"))?.[0] ?? "2023-06-01",
        ...(betas !== "" && { "anthropic-beta": betas }),
      }
    },
    routes: [
      {
        path: /^(?<onward>\/v1\/messages)$/,
        query: "beta=true",
        shape: Anthropic.request,
        format: anthropic,
      },
      { path: /^(?<onward>\/v1\/messages\/count_tokens)$/, query: "beta=true", shape: Anthropic.request },
    ],
  },
  gemini: {
    endpoint: "https://generativelanguage.googleapis.com",
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    endpointVariables: ["GOOGLE_GEMINI_BASE_URL"],
    basePath: "",
    headers: (key) => ({ "x-goog-api-key": key }),
    routes: [
      { path: geminiPath("generateContent"), shape: Gemini.request, format: gemini },
      { path: geminiPath("streamGenerateContent"), query: "alt=sse", shape: Gemini.request, format: gemini },
      { path: geminiPath("countTokens"), shape: Gemini.request },
    ],
  },
}
