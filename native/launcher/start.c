//   --data TEXT             a file that bubblewrap can read, on descriptors 4, 5 and so on
//   --fuse-root BYTES       mount the FUSE root, with a /tmp of this size
//   --fuse-root container   serve the FUSE root that `contain` mounts
//   --node TYPE PATH TEXT   what the FUSE root holds
//   --landlock VERSION      use no bubblewrap
//   --rule RIGHT:PATH       what Landlock allows
//   --private FOLDER        where to make a temporary folder and a home, under Landlock
//   --usage LIMIT=VALUE     a limit that is polled
//   --cgroup PARENT         make a cgroup, with each
//   --set FILE=VALUE
//   --activity FILE         where to note when the sandbox has processes
#include "start.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../common/channel.h"
#include "../common/fd.h"
#include "activity.h"
#include "cgroup.h"
#include "descendants.h"
#include "fuse_root.h"
#include "launcher.h"
#include "lockdown.h"
#include "rules.h"
#include "usage.h"

#define MAX_OF_A_KIND 8

struct options {
  char* data[MAX_OF_A_KIND + 1];
  char* cgroup_settings[MAX_OF_A_KIND + 1];
  const char *cgroup, *private_folder, *fuse_root_bytes;
  char** command;
};

int data_file(const char* text) {
  int file = memfd_create("data", MFD_CLOEXEC);
  if (file < 0 || pwrite(file, text, strlen(text), 0) < 0) die(EXIT_NO_SANDBOX, "cannot make a memfd");
  return file;
}

static bool append(char* list[MAX_OF_A_KIND + 1], char* item) {
  size_t count = 0;
  while (list[count] != NULL) count++;
  if (count < MAX_OF_A_KIND) list[count] = item;
  return count < MAX_OF_A_KIND;
}

static bool apply(struct options* options, const char* name, char* value) {
  if (strcmp(name, "--data") == 0) return append(options->data, value);
  if (strcmp(name, "--set") == 0) return append(options->cgroup_settings, value);
  if (strcmp(name, "--rule") == 0) return rules_add(value);
  if (strcmp(name, "--usage") == 0) return usage_parse(value);
  if (strcmp(name, "--activity") == 0) {
    activity_open(value);
    return true;
  }
  if (strcmp(name, "--landlock") == 0) return (landlock_version = atoi(value)) > 0;
  const char** text = strcmp(name, "--cgroup") == 0      ? &options->cgroup
                      : strcmp(name, "--private") == 0   ? &options->private_folder
                      : strcmp(name, "--fuse-root") == 0 ? &options->fuse_root_bytes
                                                         : NULL;
  return text != NULL && (*text = value) != NULL;
}

static bool parse(char** args, struct options* options) {
  errno = EINVAL;
  while (args[0] != NULL && args[1] != NULL && strcmp(args[0], "--") != 0) {
    bool is_node = strcmp(args[0], "--node") == 0 && args[2] != NULL && args[3] != NULL;
    if (!(is_node ? fuse_root_add(args[1][0], args[2], args[3]) : apply(options, args[0], args[1])))
      return false;
    args += is_node ? 4 : 2;
  }
  options->command = args + 1;
  return args[0] != NULL && args[1] != NULL;
}

// Makes a new private folder each time, so that one run of an executable leaves nothing for the next.
static bool make_private(const char* parent, const char* variable, const char* name) {
  char* rule;
  return asprintf(&rule, "p:%s/%s-XXXXXX", parent, name) > 0 && mkdtemp(rule + 2) != NULL &&
         rules_add(rule) && setenv(variable, rule + 2, 1) == 0;
}

// We will change files for the sandbox, and so must have no right that it lacks.
static bool prepare_landlock(const struct options* options) {
  clearenv();
  drop_capabilities();
  return options->private_folder != NULL && make_private(options->private_folder, "TMPDIR", "tmp") &&
         make_private(options->private_folder, "HOME", "home") && descendants_adopt();
}

// The child keeps these descriptors and no others: the host's own must not reach the sandbox.
static void arrange_descriptors(const struct options* options, int channel) {
  int null = open("/dev/null", O_RDWR);
  int inherited[SUPERVISOR_FD + 1 + MAX_OF_A_KIND] = {null, null, STDERR_FILENO, channel};
  int count = SUPERVISOR_FD + 1;
  for (char* const* text = options->data; *text != NULL; text++) inherited[count++] = data_file(*text);
  for (int i = 0; i < count; i++) inherited[i] = fcntl(inherited[i], F_DUPFD, count);
  for (int i = 0; i < count; i++) dup2(inherited[i], i);
  close_descriptors_from(count);
}

static _Noreturn void become_sandbox(const struct options* options, int channel) {
  setpgid(0, 0);
  if (!cgroup_join()) die(EXIT_NO_SANDBOX, "cannot join a cgroup beneath %s", options->cgroup);
  arrange_descriptors(options, channel);
  if (landlock_version > 0) _exit(serve_main(options->command));
  if (options->fuse_root_bytes != NULL && strcmp(options->fuse_root_bytes, "container") != 0) {
    int device = fuse_root_mount(strtoull(options->fuse_root_bytes, NULL, 10));
    if (device < 0 || channel_send(SUPERVISOR_FD, "", 1, &device, 1) < 0)
      die(EXIT_NO_SANDBOX, "cannot mount the FUSE root");
    close(device);
    fuse_root_cover_tmp();
  }
  execve(options->command[0], options->command, (char*[]){NULL});
  die(EXIT_NO_SANDBOX, "cannot start %s", options->command[0]);
}

static pid_t refuse(const char* what, const char* where) {
  dprintf(STDERR_FILENO, "cannot %s%s: %s\n", what, where, strerror(errno));
  return -1;
}

pid_t start_sandbox(char** args, int theirs, int ours) {
  struct options options = {0};
  if (!parse(args, &options)) return refuse("read the options", "");
  if (options.cgroup != NULL && !cgroup_create(options.cgroup, options.cgroup_settings)) {
    return refuse("make a cgroup beneath ", options.cgroup);
  }
  if (landlock_version > 0 && !prepare_landlock(&options))
    return refuse("prepare a sandbox without namespaces", "");
  pid_t child = fork();
  if (child < 0) return refuse("fork", "");
  if (child == 0) become_sandbox(&options, theirs);
  setpgid(child, child);
  close(theirs);

  // If no device comes the child has failed, and the wait for its readiness will tell.
  char byte;
  int device;
  size_t count = 1;
  if (options.fuse_root_bytes != NULL && channel_receive(ours, &byte, 1, &device, &count) == 1 && count == 1)
    fuse_root_serve(device);
  return child;
}
