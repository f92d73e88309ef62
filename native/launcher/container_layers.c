// Stacks a container's root. Two layers are ours: the top one holds the mount points, so that no link in an
// image can take their place, and the lowest is the FUSE root, which hears of what the image lacks.
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "../common/channel.h"
#include "../common/fd.h"
#include "../common/resolve.h"
#include "container.h"
#include "fuse_root.h"

// The kernel takes one page of options.
#define MAX_OPTIONS 4096
#define VOLATILE_MARK "changes/work/work/incompat/volatile"

static void must(bool is_done, const char* what) {
  if (!is_done) die(EXIT_NO_SANDBOX, "cannot %s", what);
}

static void make_folder(const char* path, mode_t mode) {
  must((mkdir(path, mode) == 0 && chmod(path, mode) == 0) || errno == EEXIST, "make a mount point");
}

static void make_file(const char* path, const char* text) {
  must(write_setting(AT_FDCWD, path, "%s", text) && chmod(path, 0644) == 0, "make a mount point");
}

// Our folders lend their modes to the image's, so the well-known ones get the usual.
static void make_mount_point(const char* layer, const char* path, bool is_folder) {
  char whole[PATH_MAX];
  must(snprintf(whole, sizeof whole, "%s%s/", layer, path) < PATH_MAX, "make a mount point");
  char* inner = whole + strlen(layer);
  for (char* slash = inner; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
    *slash = '\0';
    bool is_shared = strcmp(inner, "/tmp") == 0 || strcmp(inner, "/var/tmp") == 0;
    if (slash[1] == '\0' && !is_folder) {
      make_file(whole, "");
    } else {
      make_folder(whole, is_shared ? 01777 : strcmp(inner, "/root") == 0 ? 0700 : 0755);
    }
  }
}

static bool is_within_earlier(size_t index) {
  for (size_t i = 0; i < index; i++) {
    const struct mount* earlier = &container->mounts[i];
    if (earlier->type != MOUNT_PINNED && path_is_within(container->mounts[index].path, earlier->path))
      return true;
  }
  return false;
}

static void fill_top_layer(void) {
  static const char* const folders[] = {"/proc", "/dev", "/etc"};
  for (size_t i = 0; i < COUNT(folders); i++) make_mount_point("top", folders[i], true);
  make_file("top/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost ip6-localhost\n");
  make_file("top/etc/hostname", "sandbox\n");
  make_file("top/etc/resolv.conf", "");
  for (size_t i = 0; i < container->mount_count; i++) {
    const struct mount* each = &container->mounts[i];
    struct stat source;
    if (is_within_earlier(i)) continue;
    make_mount_point("top", each->path, stat(each->source, &source) < 0 || S_ISDIR(source.st_mode));
    char path[PATH_MAX];
    snprintf(path, sizeof path, "top%s", each->path);
    if (each->type == MOUNT_PINNED) chmod(path, 0777);
  }
}

static void bind_launcher(void) {
  char own[PATH_MAX] = "";
  make_file("launcher", "");
  must(readlink("/proc/self/exe", own, sizeof own - 1) > 0 && bind_tree(own, AT_FDCWD, "launcher", true),
       "bind the launcher");
}

// The supervisor's `--node` options name the same folders. These stand before them, to be copied up.
static void attach_recorder(void) {
  static const char* const folders[] = {"/tmp", "/var/tmp", "/home", "/root"};
  for (size_t i = 0; i < COUNT(folders); i++) make_mount_point("bottom", folders[i], true);
  make_folder("root", 0755);
  SCOPED_FD device = fuse_root_attach();
  must(device >= 0 && channel_send(SUPERVISOR_FD, "", 1, &device, 1) == 0, "mount the FUSE root");
}

void container_mount_layers(bool is_for_commands) {
  char options[MAX_OPTIONS], name[32];
  snprintf(options, sizeof options, "size=%s", container->size);
  must(mount("tmpfs", STAGE, "tmpfs", MS_NOSUID | MS_NODEV, options) == 0 && chdir(STAGE) == 0,
       "mount a tmpfs");
  static const char* const folders[] = {"top", "bottom", CONTAINER_ROOT};
  for (size_t i = 0; i < COUNT(folders); i++) make_folder(folders[i], 0755);
  if (container->changes != NULL) must(symlink(container->changes, "changes") == 0, "link the changes");
  static const char* const writable[] = {"changes", "changes/upper", "changes/work"};
  for (size_t i = 0; i < COUNT(writable); i++) make_folder(writable[i], 0755);
  if (is_for_commands) {
    fill_top_layer();
    make_mount_point("bottom", "/tmp", true);
    bind_launcher();
  }
  if (container->is_recorded) attach_recorder();

  // Without `volatile`, each container would end by syncing the whole disk. It leaves a mark against a second
  // mount.
  unlink(VOLATILE_MARK "/dirty");
  rmdir(VOLATILE_MARK);
  // Short links keep the options within their page, and free of the commas and colons that a path may hold.
  size_t length = snprintf(options, sizeof options,
                           "volatile,userxattr,upperdir=changes/upper,workdir=changes/work,lowerdir=top");
  for (size_t i = container->layer_count; i-- > 0 && length < sizeof options - sizeof name;) {
    snprintf(name, sizeof name, ":%zu", i);
    must(symlink(container->layers[i], name + 1) == 0, "link a layer");
    length += snprintf(options + length, sizeof options - length, "%s", name);
  }
  snprintf(options + length, sizeof options - length, ":bottom%s", container->is_recorded ? ":root" : "");
  must(mount("overlay", CONTAINER_ROOT, "overlay", MS_NOSUID | MS_NODEV, options) == 0 && chdir("/") == 0,
       "mount an overlay");
}
