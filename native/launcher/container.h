// A sandbox whose root is an image: read-only layers beneath one that takes the writes.
//
//   contain -- holder -- serve -- commands
//              (pid 1)   (pid 1 of a namespace within the holder's)
//
// A second `contain --beside HOLDER` starts its `serve` in the holder's namespace. It shares the files and
// the loopback, and sees the first one's processes. Those see neither its processes nor its mounts.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "launcher.h"

#define CONTAINER_ROOT STAGE "/image"

enum mount_type {
  MOUNT_READ_ONLY = 'r',
  MOUNT_WRITABLE = 'w',
  // An empty folder in memory.
  MOUNT_PRIVATE = 'p',
  // An empty folder or file that cannot be written.
  MOUNT_HIDDEN = 'h',
  // The image's own folder. As a mount point it cannot be renamed or removed, which would also take away what
  // a sandbox beside this one has mounted there.
  MOUNT_PINNED = 'k',
};

struct mount {
  enum mount_type type;
  const char *source, *path;
};

struct container {
  const char* ids;
  // The lowest comes first.
  char** layers;
  size_t layer_count;
  // A folder with `upper` and `work`. Without it the writes go to memory.
  const char* changes;
  // Parents come first.
  struct mount* mounts;
  size_t mount_count;
  const char* size;
  pid_t beside;
  bool is_recorded, host_is_root;
};

// It is null in any other sandbox.
extern const struct container* container;

// Mounts the layers at CONTAINER_ROOT. A root for commands also gets its mount points and the files that name
// the machine. These functions exit if they fail.
void container_mount_layers(bool is_for_commands);

// Makes the mounts in a namespace of the caller's own, and leaves the host's root behind.
void container_enter_root(void);

// Adds the names that the image gives its own loopback to $no_proxy, if that is set.
void container_bypass_proxy(void);

// Becomes the user that $EVAL_GUARD_USER names, as NAME[:GROUP] or by number, and sets a missing $HOME.
void container_become_user(void);
