// supervise OPTIONS... -- BWRAP ARGUMENTS...
// supervise OPTIONS... --landlock VERSION -- SERVE-ARGUMENTS...
//
// Runs outside the sandbox. Standard input is the socket on which clients connect, and standard output is the
// channel to the host. The options are in `start.c`. It exits with 0 only if the sandbox was ended by the
// host, by its deadline or by its own limit on memory.
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "../common/channel.h"
#include "../common/fd.h"
#include "activity.h"
#include "broker.h"
#include "cgroup.h"
#include "descendants.h"
#include "events.h"
#include "fuse_root.h"
#include "launcher.h"
#include "recorder.h"
#include "rules.h"
#include "start.h"
#include "usage.h"

#define CLIENTS STDIN_FILENO
#define HOST STDOUT_FILENO
#define START_TIMEOUT_MILLISECONDS 30000

// The host sends 64-bit integers: a deadline in epoch milliseconds, or one of these.
enum { ORDER_NO_DEADLINE = 0, ORDER_FLUSH = -1 };

// A killed `serve` closes its clients' channels before ours, so a command's end may be seen before the loss.
// A flush is therefore confirmed only when `serve` has answered for it, which a killed one cannot do.
struct flushes {
  unsigned ordered, asked, confirmed;
};

static bool await_ready(int init, int ready[READY_FD_COUNT]) {
  struct pollfd watched[] = {{init, POLLIN, 0}, {HOST, POLLRDHUP, 0}};
  if (poll(watched, COUNT(watched), START_TIMEOUT_MILLISECONDS) <= 0 || watched[0].revents == 0) return false;
  char byte;
  size_t count = READY_FD_COUNT;
  return channel_receive(init, &byte, 1, ready, &count) == 1 && count > READY_ROOT;
}

static void report_failure(int output) {
  char text[1024] = "";
  if (pread(output, text, sizeof text - 1, 0) < 0) text[0] = '\0';
  events_failed(text);
}

static bool obey_host(int timer, struct flushes* flushes) {
  int64_t order;
  if (recv(HOST, &order, sizeof order, MSG_WAITALL) != sizeof order) return false;
  if (order == ORDER_FLUSH) {
    flushes->ordered++;
    return true;
  }
  struct itimerspec deadline = {.it_value = {.tv_sec = order / 1000, .tv_nsec = order % 1000 * 1000000}};
  return timerfd_settime(timer, TFD_TIMER_ABSTIME, &deadline, NULL) == 0;
}

// Returns at the deadline, or when the host or the sandbox is gone. False means a failure of our own.
static bool serve_clients(int init) {
  int timer = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC);
  if (timer < 0) return false;
  struct flushes flushes = {0};
  int waiting_client = -1;
  for (;;) {
    bool must_ask = flushes.asked != flushes.ordered;
    struct pollfd watched[] = {
        {HOST, POLLIN | (flushes.confirmed != activity_answers() ? POLLOUT : 0), 0},
        {timer, POLLIN, 0},
        {init, POLLIN | (must_ask || waiting_client >= 0 ? POLLOUT : 0), 0},
        {waiting_client < 0 ? CLIENTS : -1, POLLIN, 0},
    };
    if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) < 0) return false;

    // Orders come first, so that no command starts before the deadline that was set ahead of it.
    if (watched[0].revents & ~POLLOUT) {
      if (!obey_host(timer, &flushes)) return true;
      continue;
    }
    if (watched[1].revents != 0 || (watched[2].revents & ~POLLOUT && !activity_hear(init))) return true;
    if (watched[0].revents != 0 && events_flushed()) flushes.confirmed++;
    if (must_ask && channel_send(init, ASK_IF_ALIVE, 1, NULL, 0) != -EAGAIN) flushes.asked++;
    if (watched[3].revents != 0) waiting_client = channel_accept(CLIENTS);
    if (waiting_client >= 0 && channel_send(init, "", 1, &waiting_client, 1) != -EAGAIN) {
      fd_close(&waiting_client);
    }
  }
}

// Returns when every process of the sandbox is gone.
static void await_end(pid_t child) {
  // Bubblewrap waits for pid 1, which the kernel holds back until the rest of its namespace is gone.
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
  if (landlock_version > 0) descendants_kill();
  activity_finish();
  cgroup_remove();
}

int supervise_main(char** args) {
  close_descriptors_from(STDERR_FILENO + 1);
  int pair[2];
  int output = data_file("");
  if (chdir("/") < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0) {
    die(EXIT_NO_SANDBOX, "cannot make a channel");
  }
  // Whatever we have to say from here on is passed on as the cause of a failure.
  dup2(output, STDERR_FILENO);
  signal(SIGCHLD, SIG_DFL);
  pid_t child = broker_ancestor = start_sandbox(args, pair[1], pair[0]);

  int init = pair[0];
  int ready[READY_FD_COUNT] = {-1, -1, -1};
  bool started =
      child > 0 && await_ready(init, ready) && fcntl(init, F_SETFL, O_NONBLOCK) == 0 && usage_watch() &&
      (ready[READY_NOTIFICATIONS] < 0 || recorder_start(ready[READY_NOTIFICATIONS], ready[READY_ROOT]));
  bool is_orderly = false;
  if (started) {
    fuse_root_start_recording();
    events_ready(ready[READY_ROOT]);
    is_orderly = serve_clients(init) && (activity_hear(init) || cgroup_ran_out_of_memory());
    syscall(SYS_pidfd_send_signal, ready[READY_PIDFD], SIGKILL, NULL, 0);
    activity_hear(init);
  } else if (child > 0) {
    // No command has run. A child that has already left this group exits when the channel closes.
    kill(-child, SIGKILL);
  }
  close(init);
  close(CLIENTS);

  await_end(child);
  if (!started) report_failure(output);
  events_finish();
  return is_orderly ? 0 : EXIT_NO_SANDBOX;
}
