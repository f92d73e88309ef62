// Landlock cannot make a file look absent or put another in its place, and programs give up on settings that
// they may not read. So where the recorder holds an open in /etc or /var, it answers as a sandbox with mounts
// would: with a stand-in, or with ENOENT. No right depends on this.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "path_calls.h"

bool is_opening_settings(const struct path_call* call, enum path_use use, const char* path);

// Gives the waiting caller a file with `text`, in which `~` stands for the private home. Returns its number
// there, or -1.
int stand_in_hand_out(int notifications, uint64_t id, const char* text);
