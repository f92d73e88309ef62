// keep COMMAND...
//
// Runs a program outside any sandbox, and adopts whatever that leaves behind. Descriptor 3 leads to the host.
// It gets the program's status and the time of its end, and when the host closes it or dies, every descendant
// is killed. The program stays in our process group, which the host made and can signal.
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "../common/fd.h"
#include "command.h"
#include "descendants.h"
#include "launcher.h"

#define HOST 3

static void reap(int child_signals, pid_t program) {
  struct signalfd_siginfo ignored;
  if (read(child_signals, &ignored, sizeof ignored) < 0) return;
  int status;
  for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (pid != program) continue;
    int as_in_a_shell = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    dprintf(HOST, "%d %" PRIu64 "\n", as_in_a_shell, epoch_milliseconds());
  }
}

int keep_main(char** args) {
  errno = EINVAL;
  if (args[0] == NULL || fcntl(HOST, F_SETFD, FD_CLOEXEC) < 0) die(EXIT_CANNOT_START, "no command");
  sigset_t all, children, before;
  sigfillset(&all);
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  sigprocmask(SIG_SETMASK, &all, &before);
  int child_signals = signalfd(-1, &children, SFD_CLOEXEC);
  bool adopts = descendants_adopt();

  pid_t program = child_signals < 0 ? -1 : fork();
  if (program < 0) die(EXIT_CANNOT_START, "cannot start %s", args[0]);
  if (program == 0) {
    sigprocmask(SIG_SETMASK, &before, NULL);
    execvp(args[0], args);
    die(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_START, "cannot run %s", args[0]);
  }
  for (int fd = 0; fd < HOST; fd++) close(fd);

  struct pollfd watched[] = {{child_signals, POLLIN, 0}, {HOST, POLLIN, 0}};
  while (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) > 0 && watched[1].revents == 0) {
    reap(child_signals, program);
  }
  if (adopts) descendants_kill();
  return kill(0, SIGKILL);
}
