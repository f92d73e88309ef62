// Makes a container's mounts. The root may be an agent's own, so no link on the way to a mount is followed.
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "../common/fd.h"
#include "container.h"

static int root;

static int open_inside(const char* path) {
  return fd_open_resolving(root, path, O_PATH, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
}

// Within a folder in memory, the mount point has yet to be made.
static int open_mount_point(const char* path, bool is_folder) {
  int found = open_inside(path);
  if (found >= 0 || errno != ENOENT) return found;
  char above[PATH_MAX];
  const char* name = strrchr(path, '/');
  snprintf(above, sizeof above, "%.*s", (int)(name > path ? name - path : 1), path);
  SCOPED_FD parent = open_mount_point(above, true);
  int made = is_folder ? mkdirat(parent, name + 1, 0755) : mknodat(parent, name + 1, S_IFREG | 0644, 0);
  return made < 0 ? -1 : open_inside(path);
}

static void mount_new(const char* type, const char* path, unsigned long flags, const char* options) {
  SCOPED_FD point = open_mount_point(path, true);
  char target[32];
  snprintf(target, sizeof target, "/proc/self/fd/%d", point);
  if (point < 0 || mount(type, target, type, flags | MS_NOSUID, options) < 0)
    die(EXIT_NO_SANDBOX, "cannot mount %s", path);
}

static void mount_from(const char* source, const char* path, bool is_read_only) {
  struct stat status;
  SCOPED_FD point = stat(source, &status) < 0 ? -1 : open_mount_point(path, S_ISDIR(status.st_mode));
  if (point < 0 || !bind_tree(source, point, "", is_read_only)) die(EXIT_NO_SANDBOX, "cannot mount %s", path);
}

static void mount_memory(const char* path) {
  char options[64];
  snprintf(options, sizeof options, "mode=1777,size=%s", container->size);
  mount_new("tmpfs", path, MS_NODEV, options);
}

static void mount_devices(void) {
  static const char* const nodes[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                      "/dev/random", "/dev/urandom", "/dev/tty"};
  static const char* const links[][2] = {{"fd", "/proc/self/fd"},
                                         {"stdin", "/proc/self/fd/0"},
                                         {"stdout", "/proc/self/fd/1"},
                                         {"stderr", "/proc/self/fd/2"},
                                         {"ptmx", "pts/ptmx"}};
  mount_new("tmpfs", "/dev", 0, "mode=755,size=64m");
  // A read-only device can still be written to, but the host's root cannot change its mode.
  for (size_t i = 0; i < COUNT(nodes); i++) mount_from(nodes[i], nodes[i], true);
  mount_new("devpts", "/dev/pts", MS_NOEXEC, "newinstance,ptmxmode=666,mode=620");
  mount_memory("/dev/shm");
  SCOPED_FD folder = open_inside("/dev");
  for (size_t i = 0; i < COUNT(links); i++) {
    if (symlinkat(links[i][1], folder, links[i][0]) < 0)
      die(EXIT_NO_SANDBOX, "cannot make /dev/%s", links[i][0]);
  }
}

static void mount_one(const struct mount* wanted) {
  struct stat status;
  if (wanted->type == MOUNT_PRIVATE) {
    mount_memory(wanted->path);
  } else if (wanted->type == MOUNT_PINNED) {
    SCOPED_FD own = open_inside(wanted->path);
    char source[32];
    snprintf(source, sizeof source, "/proc/self/fd/%d", own);
    mount_from(source, wanted->path, false);
  } else if (wanted->type != MOUNT_HIDDEN) {
    mount_from(wanted->source, wanted->path, wanted->type != MOUNT_WRITABLE);
  } else if (stat(wanted->source, &status) == 0 && !S_ISDIR(status.st_mode)) {
    mount_from("/dev/null", wanted->path, true);
  } else {
    mount_new("tmpfs", wanted->path, MS_RDONLY, "");
  }
}

void container_enter_root(void) {
  if (unshare(CLONE_NEWNS) < 0 || (root = open(CONTAINER_ROOT, O_PATH | O_CLOEXEC)) < 0)
    die(EXIT_NO_SANDBOX, "cannot enter a mount namespace");
  mount_new("proc", "/proc", MS_NODEV | MS_NOEXEC, "");
  mount_devices();
  for (size_t i = 0; i < container->mount_count; i++) mount_one(&container->mounts[i]);
  if (fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 ||
      chdir("/") < 0)
    die(EXIT_NO_SANDBOX, "cannot leave the host's root");
  close(root);
}
