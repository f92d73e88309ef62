// The seccomp filter of every sandboxed process.
#pragma once

#include <stdbool.h>

// Which calls wait for the recorder. Where the FUSE root records paths, it needs only the addresses.
enum recording { RECORD_NOTHING, RECORD_ADDRESSES, RECORD_WRITES, RECORD_ALL };

bool filter_needs_listener(enum recording recording);

// Returns -1 on failure, and otherwise the descriptor on which held calls arrive, if any are held.
int filter_install(enum recording recording);

// Adds a filter under which the caller can start threads, but no process.
bool filter_forbid_children(void);
