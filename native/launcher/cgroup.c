#include "cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../common/fd.h"
#include "launcher.h"

static char path[PATH_MAX];
static int folder = -1;

bool cgroup_create(const char* parent, char* const* settings) {
  snprintf(path, sizeof path, "%s/eval-guard-XXXXXX", parent);
  if (mkdtemp(path) == NULL || (folder = open(path, O_PATH | O_CLOEXEC)) < 0) return false;
  for (; *settings != NULL; settings++) {
    char* value = strchr(*settings, '=');
    if (value == NULL) return false;
    *value++ = '\0';
    // A kernel without swap has no such file, and needs no such limit.
    if (!write_setting(folder, *settings, "%s", value) && strcmp(*settings, "memory.swap.max") != 0)
      return false;
  }
  return true;
}

bool cgroup_join(void) { return folder < 0 || write_setting(folder, "cgroup.procs", "%d", getpid()); }

bool cgroup_ran_out_of_memory(void) {
  char events[512] = "";
  SCOPED_FD file = folder < 0 ? -1 : openat(folder, "memory.events", O_RDONLY | O_CLOEXEC);
  const char* line = read(file, events, sizeof events - 1) > 0 ? strstr(events, "\noom ") : NULL;
  return line != NULL && atoi(line + strlen("\noom ")) > 0;
}

void cgroup_remove(void) {
  if (folder >= 0) rmdir(path);
}
