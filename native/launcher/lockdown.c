#include "lockdown.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#include "../common/fd.h"
#include "container.h"
#include "launcher.h"
#include "rules.h"

// After pids wrap around, the kernel skips this many.
#define RESERVED_PIDS 300

// open_tree's flag for a copy of the mount. Older headers lack it.
#define CLONE_MOUNT 1

static bool kernel_is_at_least(int major, int minor) {
  struct utsname kernel;
  int found_major, found_minor;
  return uname(&kernel) == 0 && sscanf(kernel.release, "%d.%d", &found_major, &found_minor) == 2 &&
         (found_major > major || (found_major == major && found_minor >= minor));
}

static void remount_read_only(const char* path) {
  struct statvfs current;
  if (statvfs(path, &current) < 0) die(EXIT_NO_SANDBOX, "cannot inspect %s", path);
  unsigned long locked = current.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
  if (mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | locked, NULL) < 0) {
    die(EXIT_NO_SANDBOX, "cannot make %s read-only", path);
  }
}

// Only the number changes: the host still sees root, and root's files appear as this user's own. Bubblewrap's
// own --uid would take away the capabilities that the lockdown needs first.
static void appear_as(uid_t user, int writable_proc) {
  gid_t group = getgid();
  if (unshare(CLONE_NEWUSER) < 0 || !write_setting(writable_proc, "self/setgroups", "deny") ||
      !write_setting(writable_proc, "self/uid_map", "%u 0 1", user) ||
      !write_setting(writable_proc, "self/gid_map", "%u %u 1", user, group)) {
    die(EXIT_NO_SANDBOX, "cannot enter a user namespace as user %u", user);
  }
}

// The host's root is exempt from RLIMIT_NPROC.
static void limit_pids(const struct limits* limits) {
  // Before Linux 6.14, pid_max is the whole machine's and must not be touched.
  if (limits->processes > 0 && kernel_is_at_least(6, 14)) {
    write_setting(AT_FDCWD, "/proc/sys/kernel/pid_max", "%" PRIu64, RESERVED_PIDS + limits->processes);
  }
}

// Keeps the capabilities whose bits are set, for good.
static void bound_capabilities(uint64_t kept) {
  for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++) {
    if (!(kept >> capability & 1) && prctl(PR_CAPBSET_DROP, capability) < 0)
      die(EXIT_NO_SANDBOX, "cannot drop capabilities");
  }
}

// Even without capabilities, user 0 owns the host's device nodes and sysctls.
static void restrain_root(const struct limits* limits, uid_t user) {
  limit_pids(limits);
  SCOPED_FD writable_proc =
      user == 0 ? -1 : syscall(SYS_open_tree, AT_FDCWD, "/proc", CLONE_MOUNT | O_CLOEXEC);
  static const char* const owned[] = {"/proc",       "/dev/null",    "/dev/zero", "/dev/full",
                                      "/dev/random", "/dev/urandom", "/dev/tty"};
  for (size_t i = 0; i < COUNT(owned); i++) remount_read_only(owned[i]);
  if (user != 0) appear_as(user, writable_proc);
  bound_capabilities(0);
}

static void set_capabilities(uint32_t kept) {
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{.effective = kept, .permitted = kept}};
  if (syscall(SYS_capset, &header, sets) < 0) die(EXIT_NO_SANDBOX, "cannot drop capabilities");
}

void drop_capabilities(void) { set_capabilities(0); }

// Root in an image may do as it likes with the image's files, users and processes, and may mount nothing.
static void restrain_container(const struct limits* limits) {
  const uint32_t kept = 1 << CAP_CHOWN | 1 << CAP_DAC_OVERRIDE | 1 << CAP_FOWNER | 1 << CAP_FSETID |
                        1 << CAP_KILL | 1 << CAP_SETGID | 1 << CAP_SETUID | 1 << CAP_NET_BIND_SERVICE |
                        1 << CAP_SYS_CHROOT;
  if (container->host_is_root) {
    if (container->beside == 0) limit_pids(limits);
    remount_read_only("/proc");
  }
  bound_capabilities(kept);
  set_capabilities(kept);
}

void lockdown(const struct limits* limits, uid_t user_for_root) {
  // When the machine runs out of memory, the kernel picks from the sandbox first.
  write_setting(AT_FDCWD, "/proc/self/oom_score_adj", "1000");
  if (landlock_version > 0) return;
  if (container != NULL) {
    restrain_container(limits);
    // Sandboxes that share a layer share its sockets, and have no folder of the host's in which one could
    // lie.
    if (container->changes != NULL || container->beside > 0) return;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  } else {
    if (getuid() == 0) restrain_root(limits, user_for_root);
    drop_capabilities();
  }
  if (!landlock_refuse_host_sockets()) die(EXIT_NO_SANDBOX, "cannot apply Landlock");
}
