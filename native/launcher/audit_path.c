// Decides whether the sandbox is about to withhold a path, by comparing its view with the host's.
// Three kinds of place can hold the last thing on the path that exists:
//
//   shared     the host's own file or folder, so a missing name is simply missing
//   private    the sandbox's writable /tmp or home, which covers whatever the host has there
//   FUSE root  read-only folders that only lead to mounts, or that mask a hidden path
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "../common/fd.h"
#include "recorder.h"
#include "rules.h"

static bool follows_last(enum path_use use) {
  return use != USE_READ_ENTRY && use != USE_WRITE_ENTRY && use != USE_CREATE;
}

static int open_inside(const struct caller* caller, const char* path, bool follow_last) {
  return fd_open_resolving(caller->root, path, O_PATH | (follow_last ? 0 : O_NOFOLLOW),
                           RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

static bool parent_exists_outside(const char* path) {
  char parent[PATH_MAX];
  snprintf(parent, sizeof parent, "%.*s", (int)(strrchr(path, '/') - path), path);
  return exists_outside(parent);
}

// Our own lookup leaves the kernel knowing that the folder is absent, so the FUSE root will hear of it no
// more.
static bool is_in_hosts_tmp_folder(const struct resolution* lookup) {
  if (strcmp(lookup->anchor, "/tmp") != 0 || !path_is_within(lookup->path, "/tmp") ||
      lookup->missing_components < 2)
    return false;
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%.*s",
           (int)(strchrnul(lookup->path + strlen("/tmp/"), '/') - lookup->path), lookup->path);
  return exists_outside(folder);
}

// Settles the common case, a read of something that is visible, with one lookup.
static bool is_plain_read(const struct caller* caller, const char* path, enum path_use use) {
  if (path_use_writes(use) || use == USE_LIST) return false;
  SCOPED_FD found = open_inside(caller, path, follows_last(use));
  struct stat status;
  return found >= 0 && fstat(found, &status) == 0 && !S_ISCHR(status.st_mode);
}

static bool is_withheld(const struct caller* caller, const struct resolution* lookup, enum path_use use) {
  SCOPED_FD anchor = open_inside(caller, lookup->anchor, false);
  struct stat inside, outside;
  struct statvfs mount;
  if (anchor < 0 || fstat(anchor, &inside) < 0 || fstatvfs(anchor, &mount) < 0) return false;
  bool read_only = mount.f_flag & ST_RDONLY;
  bool shared = lstat(lookup->anchor, &outside) == 0 && outside.st_dev == inside.st_dev &&
                outside.st_ino == inside.st_ino;

  if (lookup->missing_components == 0) {
    // A hidden file is masked with a device that cannot be opened.
    if (S_ISCHR(inside.st_mode)) return mount.f_flag & ST_NODEV && !shared && use != USE_READ_ENTRY;
    if (use == USE_LIST) return read_only && !shared;
    return read_only && path_use_writes(use) && use != USE_CREATE;
  }
  if (shared) return read_only && path_use_writes(use) && lookup->missing_components == 1;
  if (read_only) return true;
  if (!path_use_writes(use)) return exists_outside(lookup->path) || is_in_hosts_tmp_folder(lookup);
  return lookup->missing_components > 1 && parent_exists_outside(lookup->path);
}

// Under Landlock there is one view, and the rules say what is withheld.
static bool is_outside_rules(const struct resolution* lookup, enum path_use use) {
  if (!path_use_writes(use)) {
    if (rules_give(lookup->path, "rdwp")) return false;
    bool is_in_split_folder = lookup->missing_components > 0 && rules_name(lookup->anchor);
    // Folders on the way to what is allowed can be passed through, and so can be entered and described.
    bool is_on_the_way = use != USE_LIST && rules_lead_through(lookup->path);
    return !rules_name(lookup->path) && !is_in_split_folder && !is_on_the_way;
  }
  if (use == USE_CREATE && lookup->missing_components == 0) return false;
  return !rules_give(lookup->path, "dwp") &&
         !(lookup->missing_components > 1 && rules_give(lookup->anchor, "r"));
}

// The same under Landlock, where a path with no link and no `..` is already the real one.
static bool is_plainly_given(const struct caller* caller, const char* path, enum path_use use) {
  if (strstr(path, "..") != NULL || !rules_give(path, path_use_writes(use) ? "dwp" : "rdwp")) return false;
  SCOPED_FD found = fd_open_resolving(caller->root, path, O_PATH, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
  return found >= 0;
}

bool audit_path(const struct caller* caller, const char* absolute, enum path_use use) {
  struct resolution lookup;
  if ((landlock_version == 0 ? is_plain_read : is_plainly_given)(caller, absolute, use) ||
      !resolve_in_root(caller->root, caller->pid, absolute, NULL, follows_last(use), &lookup) ||
      path_is_within(lookup.anchor, "/proc")) {
    return false;
  }
  bool withheld = landlock_version == 0 ? is_withheld(caller, &lookup, use) : is_outside_rules(&lookup, use);
  if (withheld) report_path(caller, lookup.path, use);
  return withheld;
}
