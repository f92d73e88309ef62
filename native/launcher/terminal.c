#include "terminal.h"

#include <poll.h>
#include <string.h>

#include "../common/fd.h"
#include "record.h"

// Enough reads to drain a terminal, but bounded, so a background writer cannot keep the client alive.
#define MAX_FINAL_READS 64

static bool in_foreground(void) {
  pid_t group = tcgetpgrp(STDIN_FILENO);
  return group < 0 || group == getpgrp();
}

// Only a command that has both keyboard and screen gets raw keys. In a pipeline the outer terminal keeps
// echoing, editing and signalling, because the other programs share it.
void terminal_prepare(struct terminal* terminal, struct request_stdio* stdio) {
  *terminal = (struct terminal){.outer = -1, .master = -1};
  if (stdio->on_terminal == 0) return;
  uint64_t outputs = stdio->on_terminal & ~UINT64_C(1);
  terminal->outer = outputs == 0 ? STDIN_FILENO : __builtin_ctzll(outputs);
  terminal->takes_input = (stdio->on_terminal & 1) != 0 && in_foreground();
  terminal->is_raw = terminal->takes_input && terminal->outer == STDOUT_FILENO;

  tcgetattr(terminal->outer, &terminal->saved_modes);
  ioctl(terminal->outer, TIOCGWINSZ, &stdio->size);
  stdio->modes = terminal->saved_modes;
  if (!terminal->is_raw) {
    stdio->modes.c_lflag &= ~ECHO;
    stdio->modes.c_oflag &= ~OPOST;
  }
}

void terminal_attach(struct terminal* terminal, int master) {
  terminal->master = master;
  fcntl(master, F_SETFL, O_NONBLOCK);
  if (!terminal->is_raw) return;
  struct termios raw = terminal->saved_modes;
  cfmakeraw(&raw);
  tcsetattr(terminal->outer, TCSANOW, &raw);
}

void terminal_resize(const struct terminal* terminal) {
  struct winsize size;
  if (ioctl(terminal->outer, TIOCGWINSZ, &size) == 0) ioctl(terminal->master, TIOCSWINSZ, &size);
}

void terminal_relay_input(struct terminal* terminal) {
  if (terminal->pending_size == 0) {
    ssize_t size = read(STDIN_FILENO, terminal->pending, sizeof terminal->pending);
    if (size < 0 && errno == EAGAIN) return;
    if (size <= 0) {
      terminal->pending[0] = terminal->saved_modes.c_cc[VEOF];
      terminal->takes_input = size == 0 && isatty(STDIN_FILENO);  // Ctrl-D, not a hang-up.
    }
    terminal->pending_size = size > 0 ? size : 1;
  }
  ssize_t written = write(terminal->master, terminal->pending, terminal->pending_size);
  if (written < 0) written = errno == EAGAIN ? 0 : terminal->pending_size;
  terminal->pending_size -= written;
  memmove(terminal->pending, terminal->pending + written, terminal->pending_size);
}

// The host may have left its terminal non-blocking.
static void show(int outer, const char* data, size_t size) {
  while (size > 0) {
    ssize_t written = write(outer, data, size);
    if (written < 0 && (errno != EAGAIN || poll(&(struct pollfd){outer, POLLOUT, 0}, 1, -1) < 0)) return;
    if (written < 0) continue;
    data += written;
    size -= written;
  }
}

bool terminal_relay_output(struct terminal* terminal) {
  char buffer[16384];
  ssize_t size = read(terminal->master, buffer, sizeof buffer);
  if (size > 0) {
    record_output(RECORD_STDOUT, buffer, size);
    show(terminal->outer, buffer, size);
  }
  // Closing the master would hang up on a command that only closed its own descriptors.
  if (size == 0 || (size < 0 && errno != EAGAIN)) terminal->master = -1;
  return size > 0;
}

void terminal_detach(struct terminal* terminal) {
  for (int reads = 0; reads < MAX_FINAL_READS && terminal->master >= 0; reads++) {
    if (!terminal_relay_output(terminal)) break;
  }
  if (terminal->is_raw) tcsetattr(terminal->outer, TCSADRAIN, &terminal->saved_modes);
}
