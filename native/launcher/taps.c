#include "taps.h"

#include <limits.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "../common/fd.h"
#include "record.h"

struct tap {
  int from, to, stream;
  size_t longest_write;
  char pending[65536];
  size_t start, end;
};

static struct tap taps[TAP_COUNT];
static int own_stderr = -1;
static int tap_count;

static int set_aside(int fd) { return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

void taps_insert(const struct request_stdio* stdio) {
  if (!record_keeps_output()) return;
  own_stderr = set_aside(STDERR_FILENO);
  struct stat first = {0}, status;
  for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
    if (!(stdio->forwarded >> fd & 1) || fstat(fd, &status) < 0) continue;
    if (tap_count > 0 && status.st_dev == first.st_dev && status.st_ino == first.st_ino) {
      dup2(STDOUT_FILENO, fd);
      continue;
    }
    int ends[2], outer = set_aside(fd);
    if (outer < 0 || pipe2(ends, O_CLOEXEC) < 0) continue;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    dup2(ends[1], fd);
    close(ends[1]);
    first = status;
    struct tap* tap = &taps[tap_count++];
    tap->from = ends[0];
    tap->to = outer;
    tap->stream = fd == STDOUT_FILENO ? RECORD_STDOUT : RECORD_STDERR;
    // A pipe that poll calls writable has room for this much.
    tap->longest_write = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ? PIPE_BUF : SIZE_MAX;
  }
}

void taps_sent(void) {
  if (own_stderr >= 0) dup2(own_stderr, STDERR_FILENO);
  fd_close(&own_stderr);
}

struct pollfd tap_watch(int index) {
  const struct tap* tap = &taps[index];
  if (index >= tap_count) return (struct pollfd){-1, 0, 0};
  return tap->start < tap->end ? (struct pollfd){tap->to, POLLOUT, 0} : (struct pollfd){tap->from, POLLIN, 0};
}

static size_t take(int index) {
  struct tap* tap = &taps[index];
  ssize_t size = read(tap->from, tap->pending, sizeof tap->pending);
  tap->start = 0;
  tap->end = size > 0 ? size : 0;
  record_output(tap->stream, tap->pending, tap->end);
  if (size == 0) {
    fd_close(&tap->from);
    fd_close(&tap->to);
  }
  return tap->end;
}

static void give(struct tap* tap) {
  size_t size = tap->end - tap->start;
  ssize_t written =
      write(tap->to, tap->pending + tap->start, size < tap->longest_write ? size : tap->longest_write);
  if (written < 0 && errno == EAGAIN) return;
  // When the reader has gone, the command gets SIGPIPE as it would without us.
  if (written < 0 && errno == EPIPE) fd_close(&tap->from);
  tap->start = written < 0 ? tap->end : tap->start + written;
}

void tap_relay(int index) {
  if (taps[index].start < taps[index].end) {
    give(&taps[index]);
  } else {
    take(index);
  }
}

static bool await_reader(const struct tap* tap, int signals, int timeout) {
  struct pollfd watched[] = {{tap->to, POLLOUT, 0}, {signals, POLLIN, 0}};
  struct signalfd_siginfo received;
  while (poll(watched, COUNT(watched), timeout) > 0) {
    if (watched[0].revents != 0) return true;
    if (read(signals, &received, sizeof received) < 0) return false;
    if (received.ssi_signo != SIGWINCH && received.ssi_signo != SIGCONT) return false;
  }
  return false;
}

void taps_drain(int signals, int timeout) {
  for (int index = 0; index < tap_count; index++) {
    struct tap* tap = &taps[index];
    // A background writer must not keep the client alive, so only what is in the pipe now counts.
    int left = 0;
    ioctl(tap->from, FIONREAD, &left);
    for (bool has_reader = true;;) {
      while (has_reader && tap->start < tap->end) {
        if ((has_reader = await_reader(tap, signals, timeout))) give(tap);
      }
      size_t taken = left > 0 ? take(index) : 0;
      if (taken == 0) break;
      left -= taken;
    }
  }
}
