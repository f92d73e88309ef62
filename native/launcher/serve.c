// serve [--record-all | --record-writes | --record-addresses] [--once] [--user ID] [--env NAME=VALUE]...
// [--limit NAME=NUMBER]...
//
// The first process of the sandbox. It locks itself down, then forks a command for each client that the
// supervisor sends. As pid 1, signals from inside cannot reach it, and being undumpable keeps its memory
// private. With Landlock it stays outside the commands' domain, which does as much.
#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "../common/channel.h"
#include "../common/fd.h"
#include "../common/request.h"
#include "activity.h"
#include "command.h"
#include "container.h"
#include "descendants.h"
#include "filter.h"
#include "launcher.h"
#include "lockdown.h"
#include "loopback.h"
#include "rules.h"

#define MAX_CLIENTS 1000

struct client {
  int channel;
  pid_t pid;  // 0 until the request has come
  uint64_t started_at;
};

static struct client clients[MAX_CLIENTS];
static size_t client_count;
static struct limits limits;
static bool is_for_one_command;
static int ruleset = -1;
static uid_t user_for_root;

static void kill_all(void) {
  // Outside a pid namespace, -1 would mean every process of the user.
  if (getpid() == 1 && landlock_version == 0) {
    kill(-1, SIGKILL);
  } else {
    descendants_kill();
  }
}

static _Noreturn void end_sandbox(int status) {
  kill_all();
  _exit(status);
}

// A shell with job control spreads a command over many groups, but they share its session.
static void kill_session(pid_t leader) {
  kill_unasked(leader, SIGKILL);
  kill_unasked(-leader, SIGKILL);
  DIR* processes = opendir("/proc");
  if (processes == NULL) return;
  for (struct dirent* entry; (entry = readdir(processes)) != NULL;) {
    pid_t pid = atoi(entry->d_name);
    pid_t group = pid > 1 && getsid(pid) == leader ? getpgid(pid) : -1;
    if (group > 1) kill_unasked(-group, SIGKILL);
  }
  closedir(processes);
}

static void forget(struct client* client) {
  close(client->channel);
  *client = clients[--client_count];
}

static void reply_exited(struct client* client, int wait_status, const struct rusage* usage) {
  // Children are killed before the clock stops, so that none can finish the work unmeasured.
  if (is_for_one_command) kill_all();
  struct reply reply = {
      .type = REPLY_EXITED,
      .wait_status = wait_status,
      .wall_microseconds = monotonic_microseconds() - client->started_at,
      .cpu_microseconds = (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * UINT64_C(1000000) +
                          usage->ru_utime.tv_usec + usage->ru_stime.tv_usec,
      .peak_kibibytes = usage->ru_maxrss,
  };
  channel_send(client->channel, &reply, sizeof reply, NULL, 0);
  forget(client);
}

static void start(struct client* client, const int* fds, size_t fd_count) {
  if (!is_for_one_command) activity_tell(true);
  client->started_at = monotonic_microseconds();
  client->pid = fork();
  if (client->pid == 0) command_become(client->channel, fds, fd_count, &limits, ruleset);
  if (client->pid < 0) reply_exited(client, W_EXITCODE(EXIT_CANNOT_START, 0), &(struct rusage){0});
}

static void hear(struct client* client) {
  unsigned char byte;
  int fds[CHANNEL_MAX_FDS];
  size_t fd_count = COUNT(fds);
  if (channel_receive(client->channel, &byte, 1, fds, &fd_count) != 1) {
    if (client->pid > 0) kill_session(client->pid);
    forget(client);
  } else if (client->pid == 0 && byte == REQUEST_LISTENER) {
    loopback_hand_out(client->channel);
    forget(client);
  } else if (client->pid == 0) {
    start(client, fds, fd_count);
  } else if (byte == SIGKILL) {
    kill_session(client->pid);
  } else {
    // The command may not have made its own process group yet.
    kill_unasked(getpgid(client->pid) == client->pid ? -client->pid : client->pid, byte);
  }
  for (size_t i = 0; i < fd_count; i++) close(fds[i]);
}

static void reap(int child_signals) {
  struct signalfd_siginfo ignored;
  if (read(child_signals, &ignored, sizeof ignored) < 0) return;
  int wait_status;
  struct rusage usage;
  pid_t pid;
  while ((pid = wait4(-1, &wait_status, WNOHANG, &usage)) > 0) {
    for (size_t i = 0; i < client_count; i++) {
      if (clients[i].pid == pid) reply_exited(&clients[i], wait_status, &usage);
    }
  }
  // Orphans become our children, so with no child left the sandbox is empty.
  if (pid < 0 && errno == ECHILD) activity_tell(false);
}

static void hear_supervisor(void) {
  char byte;
  int channel;
  size_t fd_count = 1;
  if (channel_receive(SUPERVISOR_FD, &byte, 1, &channel, &fd_count) != 1) end_sandbox(0);
  if (byte == *ASK_IF_ALIVE) activity_answer();
  if (fd_count == 0) return;
  if (client_count < MAX_CLIENTS) {
    clients[client_count++] = (struct client){.channel = channel};
  } else {
    close(channel);
  }
}

static _Noreturn void serve_forever(int child_signals) {
  static struct pollfd watched[MAX_CLIENTS + 2];
  for (;;) {
    size_t count = client_count;
    for (size_t i = 0; i < count; i++) watched[i] = (struct pollfd){clients[i].channel, POLLIN, 0};
    watched[count] = (struct pollfd){child_signals, POLLIN, 0};
    watched[count + 1] = (struct pollfd){SUPERVISOR_FD, POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(watched, count + 2, -1)) < 0) end_sandbox(EXIT_NO_SANDBOX);

    // The loop runs backwards, because forgetting a client moves the last one into its place.
    for (size_t i = count; i-- > 0;) {
      if (watched[i].revents != 0) hear(&clients[i]);
    }
    if (watched[count].revents != 0) reap(child_signals);
    if (watched[count + 1].revents != 0) hear_supervisor();
  }
}

static enum recording apply_options(char** args) {
  enum recording recording = RECORD_NOTHING;
  for (; *args != NULL; args++) {
    if (strcmp(*args, "--record-all") == 0) {
      recording = RECORD_ALL;
    } else if (strcmp(*args, "--record-writes") == 0) {
      recording = RECORD_WRITES;
    } else if (strcmp(*args, "--record-addresses") == 0) {
      recording = RECORD_ADDRESSES;
    } else if (strcmp(*args, "--once") == 0) {
      is_for_one_command = true;
    } else if (strcmp(*args, "--user") == 0 && args[1] != NULL) {
      user_for_root = atoi(*++args);
    } else if (strcmp(*args, "--env") == 0 && args[1] != NULL) {
      putenv(*++args);
    } else if (strcmp(*args, "--limit") != 0 || args[1] == NULL || !limits_parse(&limits, *++args)) {
      errno = EINVAL;
      die(EXIT_NO_SANDBOX, "%s", *args);
    }
  }
  return recording;
}

static void prepare_shared_host(void) {
  if (!descendants_adopt()) die(EXIT_NO_SANDBOX, "the kernel does not list the children of a process");
  if ((ruleset = landlock_prepare()) < 0) die(EXIT_NO_SANDBOX, "cannot apply Landlock");
  // The kernel counts all of a user's processes against the limit, and the machine's total is no less than
  // those.
  struct sysinfo machine;
  if (limits.processes > 0 && sysinfo(&machine) == 0) limits.processes += machine.procs;
}

int serve_main(char** args) {
  errno = EPERM;
  bool is_beside = container != NULL && container->beside > 0;
  if (is_beside && !descendants_adopt())
    die(EXIT_NO_SANDBOX, "the kernel does not list the children of a process");
  if (landlock_version == 0 && !is_beside && getpid() != 1)
    die(EXIT_NO_SANDBOX, "not in a pid namespace of its own");
  if (landlock_version == 0) clearenv();
  enum recording recording = apply_options(args);
  close_descriptors_from(SUPERVISOR_FD + 1);
  fcntl(SUPERVISOR_FD, F_SETFD, FD_CLOEXEC);

  sigset_t all, children;
  sigfillset(&all);
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  sigprocmask(SIG_SETMASK, &all, NULL);
  // Commands must not inherit the signals that the host ignores, as Node does SIGPIPE.
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  int child_signals = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);

  int ready[READY_FD_COUNT] = {
      [READY_PIDFD] = syscall(SYS_pidfd_open, getpid(), 0),
      [READY_ROOT] = fd_open_resolving(AT_FDCWD, "/", O_PATH, 0),
  };
  if (child_signals < 0 || ready[READY_PIDFD] < 0 || ready[READY_ROOT] < 0) {
    die(EXIT_NO_SANDBOX, "the kernel lacks pidfd_open or openat2");
  }
  lockdown(&limits, user_for_root);
  if (landlock_version > 0) prepare_shared_host();
  if (landlock_version == 0 && prctl(PR_SET_DUMPABLE, 0) < 0)
    die(EXIT_NO_SANDBOX, "cannot become undumpable");
  ready[READY_NOTIFICATIONS] = filter_install(recording);
  if (ready[READY_NOTIFICATIONS] < 0) die(EXIT_NO_SANDBOX, "cannot install the seccomp filter");

  size_t ready_count = filter_needs_listener(recording) ? READY_FD_COUNT : READY_NOTIFICATIONS;
  if (channel_send(SUPERVISOR_FD, "", 1, ready, ready_count) < 0) return EXIT_NO_SANDBOX;
  for (size_t i = 0; i < ready_count; i++) close(ready[i]);
  serve_forever(child_signals);
}
