/** What is known about agents' tools, by name. */
import * as Predicate from "effect/Predicate"

const names = (list: string): ReadonlyArray<string> => list.split(" ")

/** The tools that are refused by default, grouped by what they reach. `*` stands for any text. */
export const DEFAULT_BLACKLIST: ReadonlyArray<string> = [
  // The network.
  names("web_* browser_* computer_* stagehand_* ssh_* e2b_* mcp_* list_mcp_resource* read_mcp_resource"),
  names("generate_image* edit_image image_gen* image-gen*"),
  // Other agents.
  names("subagent subagent_* close_subagent list_subagent_models workflow ralph orchestrate outsourc*"),
  names("spawn_teammate retire_teammate followup_task team_task_* send_message list_agents"),
  names("interrupt_agent wait_agent"),
  // Other sessions, people, and the desktop.
  names("session_* ask_user_question exit_plan_mode propose_action im_* cua*"),
  // Work that would start again after the deadline.
  names("schedule_* create_goal get_goal update_goal"),
  // Code and file access inside the host process.
  names("run_code cordis_* plugin_* find_dsh_plugins dshmarket* drawio_* canvas_* view_canvas"),
  names("ops_ast_* ops_symbol_map create_worktree load_workspace_dependencies office*"),
  // This tool needs file operations that the guard refuses, so a patch could stop halfway.
  names("apply_patch"),
].flat()

export interface PathArgument {
  readonly path: string
  readonly access: "read" | "write"
}

/** Which arguments of a tool are paths. Nested keys are joined by dots, and pass through arrays. */
interface PathKeys {
  readonly read?: ReadonlyArray<string>
  readonly write?: ReadonlyArray<string>
}

const tools = (list: string, keys: PathKeys): ReadonlyArray<readonly [string, PathKeys]> =>
  names(list).map((name) => [name, keys])

const knownTools: ReadonlyMap<string, PathKeys> = new Map([
  ...tools("read read_image lsp", { read: ["file_path"] }),
  ...tools("write edit", { write: ["file_path"] }),
  ...tools("str_replace_editor", { write: ["path"] }),
  ...tools("glob grep", { read: ["path"] }),
  ...tools("bash pwsh ops_bash job_start", { read: ["workdir"] }),
  ...tools("terminal_open", { read: ["cwd"] }),
  ...tools("working_directory", { read: ["cd"] }),
  ...tools("present ops_read_files", { read: ["files.path"] }),
  ...tools("terminal_send terminal_read terminal_signal terminal_close terminal_list", {}),
  ...tools("job_list job_output job_kill todo_write skill ops_discover_tools ops_load_sdk", {}),
  ...tools("ops_inspect_local_file ops_stat ops_diff ops_glob ops_grep", { read: ["path"] }),
  ...tools("ops_read_table ops_read_docx ops_read_pdf", { read: ["path"] }),
  ...tools("ops_write_file ops_edit_file ops_remove ops_replace", { write: ["path"] }),
  ...tools("ops_copy", { read: ["path"], write: ["to"] }),
  ...tools("ops_move", { write: ["path", "to"] }),
  ...tools("ops_batch ops_result", { write: ["root", "operations.path", "operations.to"] }),
  ...tools("ops_ast_locate ops_ast_find ops_ast_audit", { read: ["file", "roots", "beforeFile"] }),
  ...tools("ops_ast_refactor ops_ast_inproc", { write: ["file", "roots"] }),
])

export const isKnown = (tool: string): boolean => knownTools.has(tool)

export const matches = (pattern: string, tool: string): boolean => {
  const literals = pattern.split("*").map((text) => text.replace(/[^\w\s]/g, "\\$&"))
  return new RegExp(`^${literals.join(".*")}$`, "is").test(tool)
}

const stringsAt = (value: unknown, keys: ReadonlyArray<string>): ReadonlyArray<string> => {
  if (Array.isArray(value)) return value.flatMap((item: unknown) => stringsAt(item, keys))
  const [key, ...rest] = keys
  if (key === undefined) return typeof value === "string" ? [value] : []
  return Predicate.isRecord(value) ? stringsAt(value[key], rest) : []
}

export const asksForMoreRights = (args: unknown): boolean =>
  stringsAt(args, ["sandbox_permissions"]).length > 0

export const pathArguments = (tool: string, args: unknown): ReadonlyArray<PathArgument> => {
  const isViewing = stringsAt(args, ["command"]).includes("view")
  const [root] = stringsAt(args, ["root"])
  return (["read", "write"] as const).flatMap((access) =>
    (knownTools.get(tool)?.[access] ?? []).flatMap((key) =>
      stringsAt(args, key.split(".")).map((path) => ({
        // The operations of a batch are relative to its root.
        path:
          root !== undefined && key.startsWith("operations.") && !path.startsWith("/")
            ? `${root}/${path}`
            : path,
        access: isViewing ? "read" : access,
      })),
    ),
  )
}
