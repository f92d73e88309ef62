// What the host needs from the kernel and Node does not offer. Loaded through koffi.
// Functions return -errno on failure, and every descriptor that they hand out is close-on-exec.
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../common/channel.h"
#include "../common/fd.h"
#include "../common/request.h"
#include "../common/resolve.h"

#define EXPORT __attribute__((visibility("default")))

// Starts the supervisor with an empty environment, in a session of its own so that no terminal signals it.
// Its address accepts connections from now on. Unlike Node's fork, posix_spawn costs the same in a large
// host.
EXPORT int eg_start_supervisor(char* const* argv, char address[CHANNEL_ADDRESS_SIZE], int* control) {
  SCOPED_FD listener = channel_listen(address);
  if (listener < 0) return listener;
  int pair[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0) return -errno;
  SCOPED_FD ours = pair[0];
  SCOPED_FD theirs = pair[1];

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, listener, STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  pid_t pid;
  int error = posix_spawn(&pid, argv[0], &actions, &attributes, argv, (char*[]){NULL});
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return -error;
  *control = fd_take(&ours);
  return pid;
}

// Returns the wait status.
EXPORT int eg_reap(int pid) {
  int status;
  return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 ? -errno : status;
}

// Asks a sandbox for a command. Returns its channel, and in `ours` the pipes for its stdin, stdout and
// stderr.
EXPORT int eg_start_command(const char* address, const char* cwd, char* const* argv, char* const* env,
                            int ours[3]) {
  SCOPED_FD channel = channel_connect(address);
  if (channel < 0) return channel;

  int theirs[3], made = 0, result = 0;
  for (int ends[2]; made < 3; made++) {
    if (pipe2(ends, O_CLOEXEC) < 0) {
      result = -errno;
      break;
    }
    ours[made] = ends[made == STDIN_FILENO];
    theirs[made] = ends[made != STDIN_FILENO];
  }
  struct request request = {.stdio.forwarded = 07, .cwd = cwd, .argv = argv, .env = env};
  if (result == 0) result = request_send(channel, &request, theirs);

  for (int i = 0; i < made; i++) {
    close(theirs[i]);
    if (result < 0) close(ours[i]);
  }
  return result < 0 ? result : fd_take(&channel);
}

// Asks a sandbox for a socket that listens on its loopback. Returns the port.
EXPORT int eg_listen(const char* address, int* listener) {
  SCOPED_FD channel = channel_connect(address);
  if (channel < 0) return channel;
  int port = channel_send(channel, &(char){REQUEST_LISTENER}, 1, NULL, 0);
  if (port < 0) return port;
  size_t count = 1;
  if (channel_receive(channel, &port, sizeof port, listener, &count) != sizeof port) return -EPIPE;
  // The kernel drops a descriptor for which we have no room.
  return port > 0 && count == 0 ? -EMFILE : port;
}

EXPORT int eg_resolve(int root, const char* path, char resolved[PATH_MAX]) {
  struct resolution result;
  if (!resolve_in_root(root, 0, path, NULL, true, &result)) return -ELOOP;
  strcpy(resolved, result.path);
  return 0;
}

#define BENEATH (RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS)

// Each folder is made relative to a descriptor that the kernel found beneath `area`.
static void make_parents(int area, const char* path) {
  char prefix[PATH_MAX];
  if (strlen(path) >= sizeof prefix) return;
  strcpy(prefix, path);
  SCOPED_FD parent = fcntl(area, F_DUPFD_CLOEXEC, 0);
  for (char *name = prefix, *slash; parent >= 0 && (slash = strchr(name, '/')) != NULL; name = slash + 1) {
    *slash = '\0';
    mkdirat(parent, name, 0777);
    fd_close(&parent);
    parent = fd_open_resolving(area, prefix, O_PATH | O_DIRECTORY, BENEATH);
    *slash = '/';
  }
}

enum open_mode { OPEN_READ, OPEN_WRITE, OPEN_PIN };

// Opens `path` beneath `folder` of the sandbox whose root is `root`. An escape fails with EXDEV.
// O_NONBLOCK keeps a FIFO from holding up the host.
EXPORT int eg_open_beneath(int root, const char* folder, const char* path, enum open_mode mode) {
  SCOPED_FD area =
      fd_open_resolving(root, folder, O_PATH | O_DIRECTORY, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
  if (area < 0) return -errno;
  if (mode == OPEN_WRITE) make_parents(area, path);
  static const int flags[] = {[OPEN_READ] = O_NONBLOCK | O_NOCTTY | O_RDONLY,
                              [OPEN_WRITE] = O_NONBLOCK | O_NOCTTY | O_WRONLY | O_CREAT | O_TRUNC,
                              [OPEN_PIN] = O_PATH};
  int file = fd_open_resolving(area, path, flags[mode], BENEATH);
  return file < 0 ? -errno : file;
}
