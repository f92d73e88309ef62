// A limit on the memory that each process of a sandbox really uses. No rlimit measures that, so it is polled.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The limit in bytes, or 0 for none.
extern uint64_t resident_limit;

// Starts a thread that kills each descendant of the caller that exceeds the limit.
bool resident_watch(void);
