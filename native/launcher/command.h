// The child of `serve`, between its fork and its exec.
#pragma once

#include <stddef.h>

#include "rlimits.h"

// These exit statuses are the ones that a shell uses.
#define EXIT_CANNOT_START 126
#define EXIT_NOT_FOUND 127

// `fds` is the request file, then the descriptors to forward. `ruleset` is Landlock's, or -1.
_Noreturn void command_become(int channel, const int* fds, size_t fd_count, const struct limits* limits,
                              int ruleset);
