// Without namespaces, some calls reach the host past Landlock: those that name a process, and those that
// change a file's mode, owner or times. The filter holds them, and the supervisor decides. If it is gone,
// they fail.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "recorder.h"

// `decide` returns this to let the kernel carry out the call, or else the errno (or 0) to end it with.
#define LET_THROUGH (-1)

struct brokered_call {
  int number;
  int (*decide)(const struct caller* caller, const struct brokered_call* call, const uint64_t* arguments);
  // Positions of arguments, with NONE for one that the call lacks. `subject` is a process or a descriptor.
  int subject, path, value, flags;
};

#define NONE (-1)

extern const struct brokered_call brokered_calls[];
extern const size_t brokered_call_count;

// The sandbox is what descends from this process.
extern pid_t broker_ancestor;
