// Describes a lookup that reached the FUSE root. That names only the first missing folder, so the rest of the
// path comes from the system call in which the caller waits. Nothing here may touch the sandbox's own view:
// its root is served by the very thread that runs this.
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "../common/fd.h"
#include "launcher.h"
#include "recorder.h"

// How often to reread /proc/PID/syscall, which says only "running" until the caller has gone to sleep.
#define MAX_GLANCES 1000

// The host and the seccomp recorder also look through the sandbox's root, and are not recorded.
static bool is_outsider(pid_t pid) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/ns/mnt", pid);
  struct stat theirs, ours;
  return stat(path, &theirs) == 0 && stat("/proc/self/ns/mnt", &ours) == 0 && theirs.st_ino == ours.st_ino;
}

bool parse_system_call(const char* line, int* number, uint64_t arguments[6]) {
  return sscanf(line, "%d %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64, number,
                &arguments[0], &arguments[1], &arguments[2], &arguments[3], &arguments[4],
                &arguments[5]) == 7;
}

static bool find_system_call(pid_t pid, int* number, uint64_t arguments[6]) {
  char line[256];
  for (int glance = 0; glance < MAX_GLANCES && read_about(pid, "syscall", line, sizeof line); glance++) {
    if (strncmp(line, "running", 7) != 0) return parse_system_call(line, number, arguments);
    sched_yield();
  }
  return false;
}

static bool stops_at(const struct resolution* lookup, const char* absent) {
  size_t length = strrchr(absent, '/') - absent;
  return lookup->missing_components > 1 && strlen(lookup->anchor) == (length > 0 ? length : 1) &&
         strncmp(lookup->anchor, absent, length) == 0;
}

// What is visible has the same path on the host, so the host's links show the way as far as `absent`.
static bool find_attempt(const struct caller* caller, int number, const uint64_t* arguments,
                         const char* absent, struct resolution* lookup, enum path_use* use) {
  for (const struct path_call* call = path_calls; call < path_calls + path_call_count; call++) {
    char asked[PATH_MAX];
    if (call->number == number && caller_path(caller, call, arguments, asked, use) &&
        resolve_in_root(caller->root, caller->pid, asked, absent, true, lookup) &&
        (path_is_within(lookup->path, absent) || stops_at(lookup, absent))) {
      return true;
    }
  }
  return false;
}

// The private /tmp withholds only what the host has in its own, and there a new name may be written. The
// kernel asks about each name once, so whatever is sought beneath one of the host's folders must count.
static bool is_withheld_in_tmp(const char* name, const char* target, enum path_use use) {
  struct stat outside;
  if (lstat(name, &outside) < 0) return false;
  bool makes_its_own = use == USE_CREATE || (path_use_writes(use) && !S_ISDIR(outside.st_mode));
  return strcmp(target, name) != 0 || !makes_its_own;
}

static bool takes_path(int number) {
  for (size_t i = 0; i < path_call_count; i++) {
    if (path_calls[i].number == number) return true;
  }
  return false;
}

// A link in a private folder hides where a path goes on from `folder`. The report must say so, since a look
// at the folder itself could be routine.
static bool report_unknown_rest(const struct caller* caller, const char* folder) {
  struct stat outside;
  char target[PATH_MAX];
  if (stat(folder, &outside) < 0 || !S_ISDIR(outside.st_mode) ||
      snprintf(target, sizeof target, "%s/...", folder) >= PATH_MAX) {
    return false;
  }
  report_denial(caller, (struct denial){"read", target, true});
  return true;
}

void audit_lookup(pid_t pid, const char* absent) {
  if (strcmp(absent, "/tmp") == 0 || is_outsider(pid)) return;
  SCOPED_FD host_root = open("/", O_PATH | O_CLOEXEC);
  struct caller caller = {.pid = pid, .root = host_root};
  int number = -1;
  uint64_t arguments[6];
  struct resolution lookup;
  enum path_use use = USE_READ;
  bool is_known = find_system_call(pid, &number, arguments) &&
                  find_attempt(&caller, number, arguments, absent, &lookup, &use);
  if (is_address_call(number)) return;  // The other recorder has seen it.
  if (!is_known && takes_path(number) && report_unknown_rest(&caller, absent)) return;
  const char* target = is_known ? lookup.path : absent;

  // With `..` a path can lead through what is absent to somewhere else, which is then its real aim.
  if (!path_is_within(target, absent)) {
    if (exists_outside(target)) report_path(&caller, target, use);
    target = absent;
  }
  bool is_private = basename(absent) == absent + strlen("/tmp/") && path_is_within(absent, "/tmp");
  if (!is_private || is_withheld_in_tmp(absent, target, use)) report_path(&caller, target, use);
}
