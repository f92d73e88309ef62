#include "command.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "../common/channel.h"
#include "../common/fd.h"
#include "../common/request.h"
#include "container.h"
#include "launcher.h"
#include "rules.h"

static bool read_request(int file, struct request* request) {
  struct stat status;
  if (fstat(file, &status) < 0) return false;
  char* data = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
  return data != MAP_FAILED && request_parse(data, status.st_size, request);
}

// The command gets a terminal of the sandbox's own, so job control works and the host's stays out of reach.
static int open_terminal(const struct request_stdio* stdio, int* master) {
  *master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (*master < 0 || unlockpt(*master) < 0) return -1;
  int terminal = ioctl(*master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (terminal < 0 || ioctl(terminal, TIOCSCTTY, 0) < 0) return -1;
  tcsetattr(terminal, TCSANOW, &stdio->modes);
  ioctl(terminal, TIOCSWINSZ, &stdio->size);
  return terminal;
}

// Sources first move out of the range of targets, so that placing one cannot overwrite another.
// All others are close-on-exec, apart from the three standard ones.
static bool place_descriptors(const struct request_stdio* stdio, const int* forwarded, int terminal) {
  int sources[REQUEST_FD_LIMIT];
  for (int target = 0; target < REQUEST_FD_LIMIT; target++) {
    int source = stdio->forwarded >> target & 1     ? *forwarded++
                 : stdio->on_terminal >> target & 1 ? terminal
                                                    : -1;
    sources[target] = source < 0 ? -1 : fcntl(source, F_DUPFD_CLOEXEC, REQUEST_FD_LIMIT);
    if (source >= 0 && sources[target] < 0) return false;
  }
  for (int target = 0; target < REQUEST_FD_LIMIT; target++) {
    if (sources[target] >= 0 && dup2(sources[target], target) < 0) return false;
    if (sources[target] < 0 && target <= STDERR_FILENO) close(target);
  }
  return true;
}

void command_become(int channel, const int* fds, size_t fd_count, const struct limits* limits, int ruleset) {
  struct request request;
  if (fd_count == 0 || !read_request(fds[0], &request) ||
      (size_t)__builtin_popcountll(request.stdio.forwarded) != fd_count - 1 || setsid() < 0) {
    _exit(EXIT_CANNOT_START);
  }

  int master = -1, terminal = -1;
  if (request.stdio.on_terminal != 0 && (terminal = open_terminal(&request.stdio, &master)) < 0) {
    _exit(EXIT_CANNOT_START);
  }
  // Landlock is entered only now, since it would keep the command from opening its terminal.
  if (ruleset >= 0 && !landlock_enter(ruleset, terminal)) _exit(EXIT_NO_SANDBOX);
  struct reply started = {.type = REPLY_STARTED};
  if (channel_send(channel, &started, sizeof started, &master, master >= 0) < 0 ||
      !place_descriptors(&request.stdio, fds + 1, terminal)) {
    _exit(EXIT_CANNOT_START);
  }

  if (chdir(request.cwd) < 0) die(EXIT_CANNOT_START, "cannot enter %s", request.cwd);
  setenv("PWD", request.cwd, 1);
  for (char* const* variable = request.env; *variable != NULL; variable++) putenv(*variable);
  if (container != NULL) {
    container_bypass_proxy();
    container_become_user();
  }
  if (!limits_apply(limits)) die(EXIT_CANNOT_START, "cannot set limits");

  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  execvp(request.argv[0], request.argv);
  die(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_START, "cannot run %s", request.argv[0]);
}
