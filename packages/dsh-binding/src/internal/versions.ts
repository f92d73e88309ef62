/**
 * All that differs between releases of DSH, for the plugin and for its page. Only 0.1.0-rc.8 has been run, and the
 * other forms come from the source of later releases. A seam that is missed here fails the canaries of `health.ts`.
 */
import type * as DSH from "./dsh.ts"
import type * as Page from "./dshPage.ts"

export const NODE_NEEDED = "Node 22.19 or later (from DSH 0.2.3, Node 24.22.3 or later)"

/** From 0.1.7 a plugin that fails to load only draws a warning, so a run's model is made to wait for this service. */
export const READY_SERVICE = "evalGuard"
export const RUNNER_AWAITS_GUARD = { id: "headless-runner", inject: ["headlessStartup", READY_SERVICE] }

/** Session format 4, from 0.1.7, refuses to store a message of the kind `plugin`. */
export const sourceOfNotice = (sessionFormat: number = 0) =>
  sessionFormat >= 4
    ? { kind: "plugin:eval-guard", form: "instructions" }
    : { kind: "plugin", plugin: "eval-guard", form: "instructions" }

/** From 0.2.2 tools run in batches. Each release ignores the other's fields. */
export const toolExecution = (call: DSH.ToolCall, callId: string): DSH.ToolExecution => ({
  ...call,
  callId,
  calls: [{ type: "tool-call", id: callId, name: call.name, arguments: JSON.stringify(call.arguments) }],
  signal: new AbortController().signal,
})

/** Later releases read `terminalType`. */
export const TERMINAL = { rows: 24, cols: 80, terminalType: "xterm" }

/** Methods of the file system that only work on names. DSH calls them synchronously, and the last came by 0.1.5. */
export const TOUCH_NO_FILE = ["constructor", "processPath", "fileUrl", "contains", "processPathFromHostPath"]

/**
 * By 0.1.6 DSH has git take a snapshot of the workspace around each turn, into an index of its own. The sandbox cannot
 * reach that index, so git would stage the user's files. Nor may it run outside, since the agent can write `.git/config`.
 */
export const isGitSnapshot = ({ env = {} }: DSH.SpawnSpec): boolean =>
  env["GIT_INDEX_FILE"] !== undefined || env["GIT_OBJECT_DIRECTORY"] !== undefined

/**
 * DSH's private methods that decide whether an agent gets its tools one by one or only through `run_code`, each with
 * a way to make it decide on the former. `selectExecutor` replaces `modeFor` in 0.2.2.
 */
export const ORDINARY_TOOLS: ReadonlyArray<
  readonly [DSH.ToolMode, (askWithoutScope: () => unknown) => unknown]
> = [
  ["modeFor", () => "native"],
  ["selectExecutor", (askWithoutScope) => askWithoutScope()],
]

/** Later releases take a session's id for the agent, and call `ownerSession` `owner`. */
export const jobsOf = (
  jobs: DSH.BackgroundJobs | undefined,
  agent: DSH.Agent,
): ReadonlyArray<{ readonly kill: (reason: string) => void }> => {
  const listFor = (caller: DSH.Agent | string) => {
    try {
      return jobs?.list(caller) ?? []
    } catch {
      return []
    }
  }
  const byCaller = [agent, agent.id].map((caller) =>
    listFor(caller)
      .filter((job) => (job.ownerSession ?? job.owner) === agent.id && job.status === "running")
      .map(({ id }) => ({ kill: (reason: string) => void jobs?.kill(id, caller, reason) })),
  )
  return byCaller.find((found) => found.length > 0) ?? []
}

export interface Incoming {
  readonly method: string | undefined
  readonly query: URLSearchParams
  readonly header: (name: string) => string | undefined
  readonly body: AsyncIterable<Uint8Array> | Iterable<Uint8Array>
}

/** Releases with a login check it only on routes of `connection.fetch`. Returns the function that unmounts. */
export const mount = (
  { connection, webServer }: DSH.WebContext,
  { path, method }: { readonly path: string; readonly method: "GET" | "POST" },
  handle: (request: Incoming) => Promise<Response>,
): (() => void) =>
  connection.fetch?.register({
    path,
    methods: [method],
    requestBody: "buffered",
    fetch: ({ headers, body, url }) =>
      handle({
        method,
        query: new URL(url).searchParams,
        header: (name) => headers.get(name) ?? (name === "host" ? new URL(url).host : undefined),
        body: body ?? [],
      }),
  }) ??
  webServer.register({
    kind: "exact",
    path,
    handler: async (request, response) => {
      const header = (name: string): string | undefined => request.headers[name]?.toString()
      const query = new URLSearchParams(request.url?.split("?")[1])
      const reply = await handle({ method: request.method, query, header, body: request })
      response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text())
    },
  })

/** The conversation on the screen. Later releases have no `current`, and mark its row instead. */
export const openConversation = ({ current, byId }: Page.SessionList): Page.Session | undefined =>
  current === undefined ? Object.values(byId).find(({ retainedBy }) => retainedBy?.mainView) : byId[current]

/** In 0.1.0 a conversation gets its saved draft back only once it has been drawn. */
const DRAWN_AFTER_MILLIS = 150

/** Opens a blank conversation in a workspace, and calls `prepare` when its draft can be read and set. */
export const openBlankConversation = async (
  dsh: Page.Context,
  workspaceId: string,
  prepare: (sessionId: string) => void,
): Promise<void> => {
  const later = dsh.get("uiWorkspace")
  if (later?.openWorkspace !== undefined) return later.openWorkspace(workspaceId, prepare)
  const id = await dsh.workspaces.connectWorkspace(workspaceId)
  dsh.sessions.open(id)
  await new Promise((resolve) => setTimeout(resolve, DRAWN_AFTER_MILLIS))
  prepare(id)
}
