#include "rules.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "../common/fd.h"
#include "../common/resolve.h"

// Landlock's constants are defined here, because distributions' headers trail their kernels.
enum { CREATE_RULESET = 444, ADD_RULE = 445, RESTRICT_SELF = 446 };
enum { ASK_VERSION = 1, RULE_PATH_BENEATH = 1, SCOPE_ABSTRACT_SOCKETS = 1 };
enum {
  EXECUTE = 1 << 0,
  WRITE_FILE = 1 << 1,
  READ_FILE = 1 << 2,
  READ_FOLDER = 1 << 3,
  ALL_OF_FIRST_VERSION = (1 << 13) - 1,
  REFER = 1 << 13,
  TRUNCATE = 1 << 14,
  RESOLVE_UNIX = 1 << 16,
  ON_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE,
};

int landlock_version;
static const char** rules;
static size_t rule_count;

static const char* path_of(const char* rule) { return rule + 2; }

bool rules_add(const char* text) {
  if (text[0] == '\0' || strchr("lrdwp", text[0]) == NULL || strncmp(text + 1, ":/", 2) != 0) return false;
  rules = realloc(rules, (rule_count + 1) * sizeof *rules);
  if (rules != NULL) rules[rule_count++] = text;
  return rules != NULL;
}

bool rules_give(const char* path, const char* rights) {
  for (size_t i = 0; i < rule_count; i++) {
    if (strchr(rights, rules[i][0]) != NULL && path_is_within(path, path_of(rules[i]))) return true;
  }
  return false;
}

bool rules_name(const char* path) {
  for (size_t i = 0; i < rule_count; i++) {
    if (strcmp(path, path_of(rules[i])) == 0) return true;
  }
  return false;
}

bool rules_lead_through(const char* path) {
  for (size_t i = 0; i < rule_count; i++) {
    if (path_is_within(path_of(rules[i]), path)) return true;
  }
  return false;
}

int landlock_available(void) {
  int version = syscall(CREATE_RULESET, NULL, 0, ASK_VERSION);
  return version < 0 ? 0 : version;
}

static uint64_t handled_access(void) {
  return ALL_OF_FIRST_VERSION | (landlock_version >= 2 ? REFER : 0) |
         (landlock_version >= LANDLOCK_WITH_TRUNCATE ? TRUNCATE : 0) |
         (landlock_version >= LANDLOCK_WITH_UNIX_SOCKETS ? RESOLVE_UNIX : 0);
}

static uint64_t access_of(enum right right) {
  if (right == RIGHT_LIST) return READ_FOLDER;
  if (right == RIGHT_READ) return EXECUTE | READ_FILE | READ_FOLDER;
  if (right == RIGHT_DEVICE) return READ_FILE | WRITE_FILE;
  return right == RIGHT_PRIVATE ? handled_access() : handled_access() & ~RESOLVE_UNIX;
}

static bool allow(int ruleset, int beneath, uint64_t access) {
  struct __attribute__((packed)) {
    uint64_t access;
    int32_t beneath;
  } rule = {access, beneath};
  return syscall(ADD_RULE, ruleset, RULE_PATH_BENEATH, &rule, 0) == 0;
}

int landlock_prepare(void) {
  uint64_t handled[] = {handled_access(), 0, SCOPE_ABSTRACT_SOCKETS};
  size_t size = landlock_version >= LANDLOCK_WITH_UNIX_SOCKETS ? sizeof handled : sizeof handled[0];
  SCOPED_FD ruleset = syscall(CREATE_RULESET, handled, size, 0);
  for (size_t i = 0; ruleset >= 0 && i < rule_count; i++) {
    // A path that has gone, or has become a link, gives nothing.
    SCOPED_FD place = fd_open_resolving(AT_FDCWD, path_of(rules[i]), O_PATH, RESOLVE_NO_SYMLINKS);
    struct stat status;
    if (place < 0 || fstat(place, &status) < 0) continue;
    if (!allow(ruleset, place, access_of(rules[i][0]) & (S_ISDIR(status.st_mode) ? UINT64_MAX : ON_FILES)))
      return -1;
  }
  return fd_take(&ruleset);
}

bool landlock_enter(int ruleset, int terminal) {
  return (terminal < 0 || allow(ruleset, terminal, access_of(RIGHT_DEVICE))) &&
         syscall(RESTRICT_SELF, ruleset, 0) == 0;
}

// Landlock spares the sockets made inside. Any ruleset forbids moves between folders unless a rule allows
// them.
bool landlock_refuse_host_sockets(void) {
  if (landlock_available() < LANDLOCK_WITH_UNIX_SOCKETS) return true;
  uint64_t handled = REFER | RESOLVE_UNIX;
  SCOPED_FD ruleset = syscall(CREATE_RULESET, &handled, sizeof handled, 0);
  SCOPED_FD root = open("/", O_PATH | O_CLOEXEC);
  return ruleset >= 0 && allow(ruleset, root, REFER) && landlock_enter(ruleset, -1);
}
