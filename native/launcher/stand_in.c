#include "stand_in.h"

#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../common/fd.h"
#include "../common/resolve.h"
#include "rules.h"

bool is_opening_settings(const struct path_call* call, enum path_use use, const char* path) {
  if (use == USE_LIST && rules_give(path, "l")) return false;
  return (call->use == USE_OPEN || call->use == USE_OPEN_HOW) && !path_use_writes(use) &&
         (path_is_within(path, "/etc") || path_is_within(path, "/var/lib") ||
          path_is_within(path, "/var/cache"));
}

int stand_in_hand_out(int notifications, uint64_t id, const char* text) {
  SCOPED_FD file = memfd_create("stand-in", MFD_CLOEXEC);
  const char *mark = strchrnul(text, '~'), *home = *mark == '\0' ? "" : getenv("HOME");
  if (file < 0 || dprintf(file, "%.*s%s%s", (int)(mark - text), text, home, mark + (*mark != '\0')) < 0 ||
      lseek(file, 0, SEEK_SET) < 0) {
    return -1;
  }
  struct seccomp_notif_addfd gift = {.id = id, .srcfd = file, .newfd_flags = O_CLOEXEC};
  return ioctl(notifications, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
}
