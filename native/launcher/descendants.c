#include "descendants.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "../common/channel.h"
#include "../common/fd.h"
#include "launcher.h"

// The kernel's list of our children. It is opened early: a later open could wait for a dead recorder.
static int children = -1;

// Parsing starts at the last ')', since the program's name before it may hold anything.
bool parse_lineage(const char* text, struct lineage* lineage) {
  const char* rest = strrchr(text, ')');
  return rest != NULL && sscanf(rest, ") %*c %d %d", &lineage->parent, &lineage->group) == 2;
}

static bool read_lineage(pid_t pid, struct lineage* lineage) {
  char text[256];
  return read_about(pid, "stat", text, sizeof text) && parse_lineage(text, lineage);
}

static int includes_process(pid_t ancestor, pid_t pid) {
  struct lineage lineage;
  if (!read_lineage(pid, &lineage)) return ESRCH;
  while (lineage.parent != ancestor) {
    if (lineage.parent <= 1) return EPERM;
    // A parent that has just gone has left its children to another.
    if (!read_lineage(lineage.parent, &lineage))
      return errno == ENOENT || errno == ESRCH ? includes_process(ancestor, pid) : EPERM;
  }
  return 0;
}

// Each command has a session of its own, and a group lies within one session. So one member speaks for all.
static int includes_group(pid_t ancestor, pid_t group) {
  DIR* processes = opendir("/proc");
  if (processes == NULL) return EPERM;
  int verdict = ESRCH;
  for (struct dirent* entry; verdict == ESRCH && (entry = readdir(processes)) != NULL;) {
    pid_t pid = atoi(entry->d_name);
    if (pid > 0 && getpgid(pid) == group) verdict = includes_process(ancestor, pid);
  }
  closedir(processes);
  return verdict;
}

int descendants_include(pid_t ancestor, pid_t target) {
  if (target == -1 || target == INT32_MIN) return EPERM;
  return target < 0 ? includes_group(ancestor, -target) : includes_process(ancestor, target);
}

bool descendants_adopt(void) {
  children = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
  return children >= 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

void kill_unasked(pid_t target, int signal_number) {
  syscall(SYS_kill, target, signal_number, 0, 0, 0, channel_pass);
}

// A child's id is ours until we reap it, so no stranger can be hit. A signal to its group also catches a fork
// that is under way. The orphans are then our children, for the next round.
void descendants_kill(void) {
  do {
    char list[4096] = "", *rest = list;
    if (pread(children, list, sizeof list - 1, 0) < 0) return;
    // Each id ends in a space, so one that was cut off is left for the next round.
    for (pid_t child; (child = strtol(rest, &rest, 10)) > 0 && *rest == ' ';) {
      pid_t group = getpgid(child);
      if (group > 1 && getsid(child) != getsid(0)) kill_unasked(-group, SIGKILL);
      kill_unasked(child, SIGKILL);
    }
    if (TEMP_FAILURE_RETRY(waitpid(-1, NULL, __WALL)) < 0) return;
    while (waitpid(-1, NULL, WNOHANG | __WALL) > 0) continue;
  } while (true);
}
