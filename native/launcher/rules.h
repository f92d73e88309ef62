// What a sandbox without namespaces may do with the host's files. Rules only add: the host has already split
// each folder that holds something hidden.
#pragma once

#include <stdbool.h>

// Each right applies to all that is beneath its rule's path.
enum right {
  RIGHT_LIST = 'l',
  RIGHT_READ = 'r',
  RIGHT_DEVICE = 'd',  // read and write, but not to change the mode
  RIGHT_WRITE = 'w',
  RIGHT_PRIVATE = 'p',    // as RIGHT_WRITE, and the sockets there may be reached
  RIGHT_UNCHANGED = 'u',  // uTIME:PATH reads one file, unless it has changed after TIME (epoch milliseconds)
  RIGHT_STAND_IN = 's',   // s:PATH, a line break and a text give no right; see `stand_in.h`
};

// The Landlock ABI to use. It is 0 under bubblewrap, where the mounts decide.
extern int landlock_version;

// From this ABI on, Landlock tells the sandbox's own sockets from the host's.
#define LANDLOCK_WITH_UNIX_SOCKETS 9
#define LANDLOCK_WITH_TRUNCATE 3

// Takes RIGHT:PATH, which must outlive the rule.
bool rules_add(const char* text);

// The text of the stand-in for this very path, or NULL.
const char* rules_stand_in(const char* path);

// Whether a path without links has one of `rights`, such as "wp".
bool rules_give(const char* path, const char* rights);

// Whether a rule has this very path, and whether one has a path beneath it.
bool rules_name(const char* path);
bool rules_lead_through(const char* path);

// Returns the kernel's Landlock ABI, or 0 if it has none.
int landlock_available(void);

// Returns the descriptor of a ruleset with all the rules, or -1.
int landlock_prepare(void);

// Confines the calling process, and also lets it reopen `terminal` unless that is -1.
bool landlock_enter(int ruleset, int terminal);

// Blocks the host's socket files in visible folders, which a sandbox's namespaces do not cover.
bool landlock_refuse_host_sockets(void);
