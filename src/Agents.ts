export {
  type AgentFile,
  find,
  type FindError,
  type Installed,
  InvalidAgent,
  list,
  UnknownAgent,
} from "@eval-guard/runs/Agents"
