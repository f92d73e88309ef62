/** An entry point for `eval-guard exec` alone. It runs for each command, and a small bundle starts sooner. */
import { exec } from "./commands/exec.ts"
import { start } from "./program.ts"

start({ exec: async () => exec })
