#include "client.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../common/channel.h"
#include "../common/fd.h"
#include "launcher.h"
#include "record.h"
#include "taps.h"
#include "terminal.h"

// How long the last output of a command that was killed waits for its reader.
#define LAST_OUTPUT_MILLISECONDS 1000

static const int forwarded_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                        SIGUSR2, SIGALRM, SIGCONT, SIGWINCH};

// A descriptor of a folder would be a way out of the sandbox, so it is never forwarded.
struct request_stdio client_stdio(uint64_t extra) {
  struct request_stdio stdio = {0};
  for (int fd = 0; fd < REQUEST_FD_LIMIT; fd++) {
    struct stat status;
    if (!((extra | 07) >> fd & 1) || fstat(fd, &status) < 0 || S_ISDIR(status.st_mode)) continue;
    *(S_ISCHR(status.st_mode) && isatty(fd) ? &stdio.on_terminal : &stdio.forwarded) |= UINT64_C(1) << fd;
  }
  return stdio;
}

static int watch_signals(void) {
  sigset_t signals;
  sigemptyset(&signals);
  for (size_t i = 0; i < COUNT(forwarded_signals); i++) sigaddset(&signals, forwarded_signals[i]);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

static void forward_signal(int signals, int channel, const struct terminal* terminal) {
  struct signalfd_siginfo received;
  if (read(signals, &received, sizeof received) != sizeof received) return;
  unsigned char number = received.ssi_signo;
  if (number == SIGWINCH) {
    terminal_resize(terminal);
  } else {
    channel_send(channel, &number, 1, NULL, 0);
  }
}

// Closes our copies of the descriptors, so that the far end of a pipe sees EOF when the command closes its
// own. Standard error stays open for our messages.
static bool send_request(int channel, const struct request* request) {
  int fds[REQUEST_FD_LIMIT], count = 0;
  for (int fd = 0; fd < REQUEST_FD_LIMIT; fd++) {
    if (request->stdio.forwarded >> fd & 1) fds[count++] = fd;
  }
  taps_insert(&request->stdio);
  bool is_sent = request_send(channel, request, fds) >= 0;
  taps_sent();
  if (!is_sent) return false;
  for (int i = 0; i < count; i++) {
    if (fds[i] != STDERR_FILENO) close(fds[i]);
  }
  return true;
}

static bool receive_reply(int channel, struct reply* reply, int* master) {
  size_t fd_count = 1;
  return channel_receive(channel, reply, sizeof *reply, master, &fd_count) == sizeof *reply;
}

static void relay_until_reply(int channel, int signals, struct terminal* terminal) {
  for (;;) {
    bool has_pending = terminal->pending_size > 0;
    bool wants_keys = terminal->master >= 0 && terminal->takes_input && !has_pending;
    struct pollfd watched[] = {
        {channel, POLLIN, 0},
        {signals, POLLIN, 0},
        {terminal->master, POLLIN | (has_pending ? POLLOUT : 0), 0},
        {wants_keys ? STDIN_FILENO : -1, POLLIN, 0},
        tap_watch(0),
        tap_watch(1),
    };
    if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) < 0 || watched[0].revents != 0) return;
    if (watched[1].revents != 0) forward_signal(signals, channel, terminal);
    if (watched[2].revents & POLLOUT || watched[3].revents != 0) terminal_relay_input(terminal);
    if (watched[2].revents & ~POLLOUT) terminal_relay_output(terminal);
    for (int tap = 0; tap < TAP_COUNT; tap++) {
      if (watched[4 + tap].revents != 0) tap_relay(tap);
    }
  }
}

static int recorded(int wait_status, uint64_t ended_at) {
  record_end(wait_status, ended_at);
  return wait_status;
}

int client_run(int channel, struct request request) {
  struct terminal terminal;
  terminal_prepare(&terminal, &request.stdio);
  int signals = watch_signals();

  struct reply reply;
  int master = -1;
  uint64_t started_at = epoch_milliseconds();
  if (channel < 0 || !send_request(channel, &request) || !receive_reply(channel, &reply, &master)) {
    fputs("eval-guard: the sandbox is not running, so the command was not started.\n", stderr);
    return recorded(W_EXITCODE(EXIT_NO_SANDBOX, 0), epoch_milliseconds());
  }
  if (reply.type == REPLY_EXITED) return recorded(reply.wait_status, epoch_milliseconds());

  if (master >= 0) terminal_attach(&terminal, master);
  relay_until_reply(channel, signals, &terminal);
  terminal_detach(&terminal);
  bool has_exited = receive_reply(channel, &reply, &master);
  int wait_status = has_exited ? reply.wait_status : W_EXITCODE(0, SIGKILL);
  // The sandbox has timed the command, which may have ended while we were stopped.
  uint64_t ended_at = has_exited ? started_at + reply.wall_microseconds / 1000 : epoch_milliseconds();
  taps_drain(signals, WIFEXITED(wait_status) ? -1 : LAST_OUTPUT_MILLISECONDS);
  return recorded(wait_status, ended_at);
}

void client_exit(int wait_status) {
  if (WIFEXITED(wait_status)) _exit(WEXITSTATUS(wait_status));
  int number = WTERMSIG(wait_status);
  prctl(PR_SET_DUMPABLE, 0);  // The crash was the command's: leave no core file.
  signal(number, SIG_DFL);
  sigset_t fatal;
  sigemptyset(&fatal);
  sigaddset(&fatal, number);
  sigprocmask(SIG_UNBLOCK, &fatal, NULL);
  raise(number);
  _exit(128 + number);
}

// A client that relays output must outlive its reader. It also works on after Ctrl-Z, as the command does,
// unless it has to leave the terminal to the shell.
static void prepare_to_relay(const struct request_stdio* stdio) {
  signal(SIGPIPE, SIG_IGN);
  if (stdio->on_terminal == 0) signal(SIGTSTP, SIG_IGN);
}

// run [--record FILE KEPT-BYTES] ADDRESS EXTRA-DESCRIPTORS [NAME=VALUE]... -- COMMAND...
int run_main(char** args) {
  if (args[0] != NULL && strcmp(args[0], "--record") == 0 && args[1] != NULL && args[2] != NULL) {
    record_begin(args[1], strtoul(args[2], NULL, 10));
    args += 3;
  }
  char** separator = args;
  while (*separator != NULL && strcmp(*separator, "--") != 0) separator++;
  errno = EINVAL;
  if (separator - args < 2 || *separator == NULL || separator[1] == NULL) die(EXIT_NO_SANDBOX, "no command");
  *separator = NULL;
  struct request request = {.stdio = client_stdio(strtoull(args[1], NULL, 10)),
                            .cwd = getcwd(NULL, 0),
                            .argv = separator + 1,
                            .env = args + 2};
  if (request.cwd == NULL) die(EXIT_NO_SANDBOX, "cannot find the current directory");
  if (record_keeps_output()) prepare_to_relay(&request.stdio);
  client_exit(client_run(channel_connect(args[0]), request));
}
