// Limits on what a sandbox really uses. Without a cgroup the kernel does not measure that, so it is polled.
#pragma once

#include <stdbool.h>

// Takes `each=BYTES` for the memory of one process, `all=BYTES` for that of all, or `tasks=COUNT`.
bool usage_parse(const char* text);

// Starts a thread that holds the caller's descendants to the limits, and tells the host of each that is
// reached.
bool usage_watch(void);
