/** Pure functions that build the supervisor's command line, which includes bubblewrap's. */
import { NAME_SERVICES } from "@eval-guard/sandbox-launcher/HostPaths"
import type { Host } from "@eval-guard/sandbox-launcher/Launcher"
import * as FuseRoot from "./fuseRoot.ts"
import { type Mount, type MountPlan, PRIVATE_FOLDERS, PRIVATE_HOME } from "./mountPlan.ts"

export interface Machine extends Host {
  readonly bubblewrap: string
  /** `--size` came with bubblewrap 0.7. Without it a private folder may grow to half the memory. */
  readonly canLimitSize: boolean
}

const HOSTNAME = "sandbox"
const FIRST_DATA_FD = 4
const LAUNCHER_INSIDE = "/run/eval-guard/launcher"

/** Programs such as PostgreSQL refuse to run as root, and others try what only a real root may do. */
export const userInside = (user: Host["user"]): Host["user"] =>
  user.uid === 0 ? { name: "sandbox", uid: 1000, gid: 1000 } : user

// whoami, getpass and `localhost` need these, and the host's own would list its users and neighbours.
const generatedFiles = ({ name, uid, gid }: Host["user"]): Readonly<Record<string, string>> => ({
  "/etc/passwd": `${name}:x:${uid}:${gid}::${PRIVATE_HOME}:/bin/bash\n`,
  "/etc/group": `${name}:x:${gid}:\n`,
  "/etc/hosts": `127.0.0.1 localhost ${HOSTNAME}\n::1 localhost\n`,
  "/etc/nsswitch.conf": NAME_SERVICES,
})

/** What differs between a root that records and a plain one. */
interface Root {
  readonly forSupervisor: ReadonlyArray<string>
  /** `first` comes before all other mounts, and `next` comes after the private folders. */
  readonly first: ReadonlyArray<string>
  readonly next: ReadonlyArray<string>
  readonly privateFolders: ReadonlyArray<string>
  readonly mask: (mount: Mount) => ReadonlyArray<string>
  readonly links: MountPlan["links"]
  readonly toSeal: ReadonlyArray<string>
}

const plainRoot = (plan: MountPlan, files: Readonly<Record<string, string>>): Root => ({
  forSupervisor: Object.values(files).flatMap((content) => ["--data", content]),
  first: [],
  next: Object.keys(files).flatMap((path, index) => ["--file", `${FIRST_DATA_FD + index}`, path]),
  privateFolders: PRIVATE_FOLDERS,
  mask: ({ path, isFolder }) => (isFolder ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path]),
  links: plan.links,
  toSeal: [
    ...plan.mounts.flatMap(({ path, access, isFolder }) => (access === "hidden" && isFolder ? [path] : [])),
    "/",
  ],
})

const recordingRoot = (
  plan: MountPlan,
  files: Readonly<Record<string, string>>,
  temporaryBytes = 0,
): Root => ({
  forSupervisor: ["--fuse-root", `${Math.ceil(temporaryBytes)}`, ...FuseRoot.nodeOptions(plan, files)],
  first: ["--ro-bind", FuseRoot.ROOT, "/"],
  next: ["--bind", FuseRoot.TMP, "/tmp"],
  privateFolders: PRIVATE_FOLDERS.filter((folder) => folder !== "/tmp"),
  mask: ({ path }) => ["--ro-bind", `${FuseRoot.ROOT}${path}`, path],
  links: plan.links.filter((link) => !FuseRoot.isShown(plan, link)),
  toSeal: [],
})

// As root, the launcher needs three capabilities to finish the lockdown and change its user, and then drops them.
const capabilityArguments = (uid: number): ReadonlyArray<string> => [
  "--cap-drop",
  "ALL",
  ...(uid === 0
    ? ["CAP_SYS_ADMIN", "CAP_SETPCAP", "CAP_SETFCAP"].flatMap((name) => ["--cap-add", name])
    : []),
]

// There is no --die-with-parent, which can miss an early kill. The launcher's lifelines do that job.
export const supervisorArguments = (
  machine: Machine,
  plan: MountPlan,
  {
    temporaryBytes,
    hasFuseRoot,
  }: { readonly temporaryBytes: number | undefined; readonly hasFuseRoot: boolean },
): ReadonlyArray<string> => {
  const user = userInside(machine.user)
  const files = generatedFiles(user)
  const root = hasFuseRoot
    ? recordingRoot(plan, { ...files, [LAUNCHER_INSIDE]: "" }, temporaryBytes)
    : plainRoot(plan, files)
  const size =
    temporaryBytes !== undefined && machine.canLimitSize ? ["--size", `${Math.ceil(temporaryBytes)}`] : []
  const mountArguments = (mount: Mount): ReadonlyArray<string> =>
    mount.access === "hidden"
      ? root.mask(mount)
      : [mount.access === "writable" ? "--bind" : "--ro-bind", mount.source ?? mount.path, mount.path]
  return [
    root.forSupervisor,
    ["--", machine.bubblewrap, "--unshare-all", "--unshare-user", "--as-pid-1", "--hostname", HOSTNAME],
    capabilityArguments(machine.user.uid),
    root.first,
    ["--proc", "/proc", "--dev", "/dev"],
    root.privateFolders.flatMap((folder) => [...size, "--tmpfs", folder]),
    root.next,
    ["--ro-bind", machine.launcher, LAUNCHER_INSIDE],
    plan.mounts.flatMap(mountArguments),
    root.links.flatMap((link) => ["--symlink", link.target, link.path]),
    ["/dev", ...root.toSeal].flatMap((path) => ["--remount-ro", path]),
    ["--chdir", "/", "--", LAUNCHER_INSIDE, "serve"],
    user.uid === machine.user.uid ? [] : ["--user", `${user.uid}`],
  ].flat()
}
