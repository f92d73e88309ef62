// Enters a user namespace in which the caller is root.
#pragma once

#include <stdbool.h>

// `ids` is "UID:GID", where the host's ids for the users and groups from 1 to 65535 begin. Without it root is
// the only user. `more` names further namespaces to enter.
bool user_map_enter(const char* ids, int more);
