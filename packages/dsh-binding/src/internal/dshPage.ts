/** The parts of DSH's page that ours touches. `versions.ts` chooses among those that differ between releases. */

export interface Store<State> {
  readonly getSnapshot: () => State
  readonly subscribe: (listener: () => void) => () => void
}

export interface Workspace {
  readonly workspaceId: string
  readonly path: string
  readonly title: string
}

export interface Session {
  readonly displayTitle: string
  readonly cwd?: string
  readonly retainedBy?: { readonly mainView?: number }
}

export interface SessionList {
  readonly byId: Readonly<Record<string, Session>>
  readonly current?: string | undefined
}

/** What the component in each slot is given. */
interface Slots {
  readonly "settings.section": { readonly close: () => void }
  /** A row above the composer. */
  readonly "conversation.input.dock": { readonly sessionId: string }
}

interface Composer {
  readonly setDraft: (text: string) => void
  readonly state?: Store<{ readonly draft: string }>
}

export interface Context {
  readonly get: (name: "uiWorkspace") =>
    | {
        readonly openWorkspace?: (
          workspaceId: string,
          beforeOpen: (sessionId: string) => void,
        ) => Promise<void>
      }
    | undefined
  readonly locale: Store<{ readonly active: string }>
  readonly slots: {
    readonly inject: (slot: keyof Slots, register: () => unknown) => void
    readonly register: <Name extends keyof Slots>(
      entry: {
        readonly name: Name
        readonly id: string
        readonly order: number
        readonly label?: () => string
      },
      component: (props: Slots[Name]) => unknown,
    ) => unknown
  }
  readonly workspaces: {
    readonly list: Store<{ readonly items: ReadonlyArray<Workspace> }>
    readonly create: (folder: { readonly path: string }) => Promise<Workspace>
    readonly connectWorkspace: (workspaceId: string) => Promise<string>
  }
  readonly sessions: {
    readonly list: Store<SessionList>
    readonly open: (id: string) => void
    readonly scope: (id: string) => unknown
  }
  readonly conversation: { readonly input: { readonly for: (scope: unknown) => Composer } }
}
