// Without a pid namespace, a sandbox is all that descends from a subreaper.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct lineage {
  pid_t parent;
  pid_t group;
};

// Parses the text of /proc/PID/stat.
bool parse_lineage(const char* text, struct lineage* lineage);

// 0 if `target` descends from `ancestor`, and otherwise ESRCH or EPERM. A negative target is a process group.
int descendants_include(pid_t ancestor, pid_t target);

// Makes orphans beneath the caller its own children. Fails on a kernel that could not list them.
bool descendants_adopt(void);

// Kills every descendant, and returns when none is left. `descendants_adopt` must have been called.
void descendants_kill(void);

// Like kill, but never held for the broker, which may be gone.
void kill_unasked(pid_t target, int signal_number);
