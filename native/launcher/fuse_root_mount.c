#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "../common/fd.h"
#include "fuse_root.h"
#include "launcher.h"

static bool enter_namespaces(void) {
  uid_t user = geteuid();
  gid_t group = getegid();
  return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
         write_setting(AT_FDCWD, "/proc/self/setgroups", "deny") &&
         write_setting(AT_FDCWD, "/proc/self/uid_map", "%u %u 1", user, user) &&
         write_setting(AT_FDCWD, "/proc/self/gid_map", "%u %u 1", group, group);
}

int fuse_root_mount(uint64_t temporary_bytes) {
  char options[128] = "size=50%";
  if (temporary_bytes > 0) snprintf(options, sizeof options, "size=%" PRIu64, temporary_bytes);
  if (!enter_namespaces() || mount("tmpfs", STAGE, "tmpfs", MS_NOSUID | MS_NODEV, options) < 0) return -1;
  static const char* const folders[] = {STAGE "/root", STAGE "/tmp", STAGE "/upper", STAGE "/work"};
  for (size_t i = 0; i < COUNT(folders); i++) mkdir(folders[i], 0755);
  return fuse_root_attach();
}

int fuse_root_attach(void) {
  char options[128];
  SCOPED_FD device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
  snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=%u,group_id=%u", device, geteuid(),
           getegid());
  if (device < 0 || mount("eval-guard", STAGE "/root", "fuse", MS_RDONLY | MS_NOSUID | MS_NODEV, options) < 0)
    return -1;
  return fd_take(&device);
}

// Before Linux 5.11 this fails, and leaves a plain folder of the stage as /tmp.
void fuse_root_cover_tmp(void) {
  mount("overlay", STAGE "/tmp", "overlay", MS_NOSUID | MS_NODEV,
        "lowerdir=" STAGE "/root/tmp,upperdir=" STAGE "/upper,workdir=" STAGE "/work,userxattr");
}
