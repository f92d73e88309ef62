#include "user_map.h"

#include <grp.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>

#include "../common/fd.h"
#include "launcher.h"

#define FURTHER_IDS "65535"

static bool succeeded(pid_t child) {
  int status;
  return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

// Root may write any map. Anyone else needs newuidmap or newgidmap, which check /etc/subuid and /etc/subgid.
static bool write_map(pid_t target, const char* kind, unsigned own, unsigned first) {
  char name[48], pid[16], own_text[16], first_text[16];
  if (geteuid() == 0) {
    snprintf(name, sizeof name, "/proc/%d/%s_map", target, kind);
    return write_setting(AT_FDCWD, name, "0 %u 1\n1 %u " FURTHER_IDS "\n", own, first);
  }
  snprintf(name, sizeof name, "/usr/bin/new%smap", kind);
  snprintf(pid, sizeof pid, "%d", target);
  snprintf(own_text, sizeof own_text, "%u", own);
  snprintf(first_text, sizeof first_text, "%u", first);
  pid_t child = fork();
  if (child != 0) return succeeded(child);
  execl(name, name, pid, "0", own_text, "1", "1", first_text, FURTHER_IDS, NULL);
  die(EXIT_NO_SANDBOX, "cannot start %s", name);
}

// A map of several ids can be written only from outside, so a child stays behind for that.
static bool enter_with_many(unsigned first_user, unsigned first_group, int more) {
  int entered[2];
  if (pipe2(entered, O_CLOEXEC) < 0) return false;
  pid_t target = getpid(), mapper = fork();
  if (mapper == 0) {
    char byte;
    close(entered[1]);
    _exit(!(read(entered[0], &byte, 1) == 1 && write_map(target, "uid", geteuid(), first_user) &&
            write_map(target, "gid", getegid(), first_group)));
  }
  bool is_inside = mapper > 0 && unshare(CLONE_NEWUSER | more) == 0 && write(entered[1], "", 1) == 1;
  int error = is_inside ? EPERM : errno;
  close(entered[0]);
  close(entered[1]);
  bool is_mapped = succeeded(mapper);
  errno = error;
  return is_mapped && setgroups(0, NULL) == 0;
}

bool user_map_enter(const char* ids, int more) {
  unsigned user = geteuid(), group = getegid(), first_user, first_group;
  if (ids != NULL && sscanf(ids, "%u:%u", &first_user, &first_group) == 2)
    return enter_with_many(first_user, first_group, more);
  return unshare(CLONE_NEWUSER | more) == 0 && write_setting(AT_FDCWD, "/proc/self/setgroups", "deny") &&
         write_setting(AT_FDCWD, "/proc/self/uid_map", "0 %u 1", user) &&
         write_setting(AT_FDCWD, "/proc/self/gid_map", "0 %u 1", group);
}
