// The system calls whose paths are recorded.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum path_use {
  USE_OPEN,      // the next argument holds the flags
  USE_OPEN_HOW,  // the next argument points to them
  USE_READ,
  USE_READ_ENTRY,  // "entry": a final link is not followed
  USE_LIST,
  USE_EXECUTE,
  USE_CONNECT,
  USE_WRITE,
  USE_WRITE_ENTRY,
  USE_CREATE,  // fails harmlessly on what exists
};

#define FROM_CWD (-1)

// A call with two paths has two rows. Arguments are given by position.
struct path_call {
  int number;
  int folder_argument;
  int path_argument;
  enum path_use use;
  // A signal can make a trapped call fail with EINTR. Programs expect that of open, but not of stat or
  // access: a shell's `test -f` would give wrong answers. So only the FUSE root sees those.
  bool may_trap;
};

static inline bool path_use_writes(enum path_use use) {
  return use == USE_WRITE || use == USE_WRITE_ENTRY || use == USE_CREATE;
}

extern const struct path_call path_calls[];
extern const size_t path_call_count;
