import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { expect, test } from "vitest"
import * as Policy from "../src/Policy.ts"
import * as Settings from "../src/Settings.ts"

const refusedAmong = (tools: string, settings: Settings.Changes) =>
  Effect.flatMap(Policy.Policy, ({ toolRefusal }) =>
    Effect.filter(tools.split(/\s+/), (tool) => Effect.map(toolRefusal(tool), Boolean)),
  ).pipe(Effect.provide(Layer.provide(Policy.layer, Settings.layerMemory(settings))), Effect.runPromise)

test("the tools of DSH 0.2 that reach past the workspace are refused by default", async () => {
  const tools = `apply_patch im_send_message im_read_messages cua cua_click office_render office_convert
    office_recalculate web_fetch stagehand_act read_mcp_resource subagent_fork list_subagent_models wait_agent
    team_task_create session_search schedule_create create_goal propose_action run_code plugin_manager create_worktree`
  expect(await refusedAmong(tools, {})).toEqual(tools.split(/\s+/))
})

test("its other tools are known, and so pass even where unknown ones do not", async () => {
  const tools = `read read_image write edit str_replace_editor glob grep bash pwsh terminal_open terminal_send job_start
    job_output lsp present skill todo_write working_directory`
  expect(await refusedAmong(`${tools} unheard_of`, { unknownTools: "deny" })).toEqual(["unheard_of"])
})
