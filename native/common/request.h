// How a client asks a sandbox to run a command, on a channel of that command's own.
//
//   client -> init    one byte, with a memfd that holds the request and the descriptors to forward
//   init -> client    REPLY_STARTED, with the master side of a terminal if one was asked for
//   client -> init    any number of bytes, each a signal to deliver; closing the channel kills the command
//   init -> client    REPLY_EXITED
//
// A client that begins with REQUEST_LISTENER instead gets an int: a port on the sandbox's own loopback, with
// the socket that listens there, or else -errno.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <termios.h>

#define REQUEST_FD_LIMIT 64
#define REQUEST_LISTENER 1

// In both masks, bit n stands for the command's descriptor n.
struct request_stdio {
  uint64_t forwarded;
  uint64_t on_terminal;
  struct termios modes;
  struct winsize size;
};

struct request {
  struct request_stdio stdio;
  const char* cwd;
  char* const* argv;
  char* const* env;
};

enum reply_type { REPLY_STARTED = 1, REPLY_EXITED = 2 };

// The host decodes this layout too, in `command.ts`.
struct reply {
  int32_t type;
  int32_t wait_status;
  uint64_t wall_microseconds;
  uint64_t cpu_microseconds;
  uint64_t peak_kibibytes;
};

// `fds` has one descriptor for each bit of `forwarded`, lowest first. Returns 0 or -errno.
int request_send(int channel, const struct request* request, const int* fds);

// The request points into `data`, and owns one allocation that starts at `argv`.
bool request_parse(char* data, size_t size, struct request* request);
