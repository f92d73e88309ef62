import type { Context } from "../src/internal/dshPage.ts"
import { openBlankConversation } from "../src/internal/versions.ts"

/** Opens a new conversation in a folder with `prompt` typed in, beneath any draft that is there. Nothing is sent. */
export const fillNewSession = async (dsh: Context, path: string, prompt: string): Promise<void> => {
  const { workspaceId } =
    dsh.workspaces.list.getSnapshot().items.find((known) => known.path === path) ??
    (await dsh.workspaces.create({ path }))
  await openBlankConversation(dsh, workspaceId, (id) => {
    const composer = dsh.conversation.input.for(dsh.sessions.scope(id))
    const draft = composer.state?.getSnapshot().draft.trimEnd() ?? ""
    if (!draft.includes(prompt)) composer.setDraft(draft === "" ? prompt : `${draft}\n\n${prompt}`)
  })
}
