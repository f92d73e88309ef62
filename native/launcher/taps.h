// Passes a command's stdout and stderr on through pipes, so that the record sees them. A terminal needs no
// tap, since the client relays it anyway.
#pragma once

#include <poll.h>

#include "../common/request.h"

#define TAP_COUNT 2

// Puts a pipe in place of each output that is forwarded. Two outputs to one file share a pipe, and so keep
// their order.
void taps_insert(const struct request_stdio* stdio);

// Gives the client its own stderr back, once the pipes have been sent.
void taps_sent(void);

// What a tap waits for. When that has come, `tap_relay` takes one step, which does not block on a pipe.
struct pollfd tap_watch(int index);
void tap_relay(int index);

// Passes on what the command has left in the pipes. It gives up on a reader when `signals` has one that would
// end a program, or after `timeout` milliseconds, as for poll.
void taps_drain(int signals, int timeout);
