import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("bwrap", {
  foreignOwner: "{path} belongs to another user, and root has no special rights in a sandbox",
  runAsOwner: "Run eval-guard as that user.",
  missing: "bwrap is not on PATH",
  install: "Install bubblewrap, for example with: sudo apt-get install bubblewrap",
  diagnosed: "{cause} ({output})",
  appArmor: "AppArmor probably restricts user namespaces, as on Ubuntu 24.04",
  addProfile: "Give bwrap an AppArmor profile of its own with the rule `userns,`; docs/sandbox.md has one.",
  container: "this is probably a container, which may not mount a fresh /proc",
  leaveContainer:
    "Run outside it, or start it with --security-opt systempaths=unconfined and seccomp=unconfined.",
  noNamespaces: "this process may not create user namespaces, as on WSL1 and in most containers",
  allowNamespaces:
    "Use WSL2 or the container's host, or check the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone.",
  noOverlay: "this kernel lets no user mount an overlay, or not on this file system",
  allowOverlay: "Use Linux 5.12 or later, and keep eval-guard's folders on a local file system such as ext4.",
  appArmorForImages:
    "{cure} On Ubuntu 24.04, images need an AppArmor profile for {launcher} with the rule `userns,`.",
  tooOld: "this bubblewrap is too old",
  upgrade: "Install bubblewrap 0.6 or later.",
  oldKernel: "this kernel is too old or has seccomp switched off",
  upgradeKernel: "Use Linux 5.6 or later with CONFIG_SECCOMP_FILTER.",
  silent: "bubblewrap stopped or hung without a message",
  runDoctor: "Run `eval-guard doctor` to check this machine.",
})
