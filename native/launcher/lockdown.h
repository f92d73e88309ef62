// Closes the gaps that bubblewrap's mounts and namespaces leave. Exits if it cannot.
#pragma once

#include <sys/types.h>

#include "rlimits.h"

// Root goes on under the user and group id `user_for_root`, unless that is 0.
void lockdown(const struct limits* limits, uid_t user_for_root);

// Once the filter has set no_new_privs, not even root regains them by an exec.
void drop_capabilities(void);
