export { serve } from "@eval-guard/mcp-binding/Mcp"
