/** The rules for /etc and /var. Each file has its own, so that one that appears on the host later is not readable. */
import type { SystemFiles } from "@eval-guard/core/Sandbox"
import { NAME_SERVICES } from "@eval-guard/sandbox-launcher/HostPaths"
import type { Host } from "@eval-guard/sandbox-launcher/Launcher"
import { hostname } from "node:os"

/** Java and ssh take the home from the account, and many programs look up the machine's own name. */
const accounts = ({ name, uid, gid }: Host["user"]): SystemFiles["standIns"] => [
  { path: "/etc/passwd", text: `${name}:x:${uid}:${gid}::~:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n` },
  { path: "/etc/hosts", text: `127.0.0.1 localhost ${hostname()}\n::1 localhost\n` },
  { path: "/etc/nsswitch.conf", text: NAME_SERVICES },
]

export const systemRules = (user: Host["user"], system: SystemFiles | undefined): ReadonlyArray<string> => {
  const { paths = [], originals = [], standIns = [] } = system ?? {}
  const files = new Set(originals.map(({ path }) => path))
  // A program's folder stays listable when a file in it is withheld, or it would find none of the others.
  const tops = new Set(paths.map((path) => /^\/(etc|var\/\w+)\/[^/]+/.exec(path)?.[0] ?? path))
  return [
    ...[...tops].filter((path) => !files.has(path)).map((folder) => `l:${folder}`),
    ...originals.map(({ path, changedAt }) => `u${Math.ceil(changedAt)}:${path}`),
    ...[...accounts(user), ...standIns].map(({ path, text }) => `s:${path}\n${text}`),
  ]
}
