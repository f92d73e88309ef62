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

struct rule {
  enum right right;
  const char* path;
  size_t length;
  int64_t changed_at;
  const char* text;
};

static struct rule* rules;
static size_t rule_count;

bool rules_add(const char* text) {
  if (text[0] == '\0' || strchr("lrdwpus", text[0]) == NULL) return false;
  char* rest;
  struct rule rule = {.right = text[0], .changed_at = strtoll(text + 1, &rest, 10)};
  if (strncmp(rest, ":/", 2) != 0) return false;
  rule.path = rest + 1;
  if (rule.right == RIGHT_STAND_IN) {
    if ((rule.text = strchr(rule.path, '\n')) == NULL) return false;
    if ((rule.path = strndup(rule.path, rule.text++ - rule.path)) == NULL) return false;
  }
  rule.length = strlen(rule.path);
  rules = realloc(rules, (rule_count + 1) * sizeof *rules);
  if (rules != NULL) rules[rule_count++] = rule;
  return rules != NULL;
}

const char* rules_stand_in(const char* path) {
  for (size_t i = 0; i < rule_count; i++) {
    if (rules[i].right == RIGHT_STAND_IN && strcmp(path, rules[i].path) == 0) return rules[i].text;
  }
  return NULL;
}

bool rules_give(const char* path, const char* rights) {
  for (const struct rule* rule = rules; rule < rules + rule_count; rule++) {
    if (strchr(rights, rule->right) != NULL && strncmp(path, rule->path, rule->length) == 0 &&
        (path[rule->length] == '\0' || path[rule->length] == '/')) {
      return true;
    }
  }
  return false;
}

bool rules_name(const char* path) {
  for (size_t i = 0; i < rule_count; i++) {
    if (rules[i].right != RIGHT_STAND_IN && strcmp(path, rules[i].path) == 0) return true;
  }
  return false;
}

bool rules_lead_through(const char* path) {
  for (size_t i = 0; i < rule_count; i++) {
    if (rules[i].right != RIGHT_STAND_IN && path_is_within(rules[i].path, path)) return true;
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
  if (right == RIGHT_READ || right == RIGHT_UNCHANGED) return EXECUTE | READ_FILE | READ_FOLDER;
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

static bool has_changed(const struct rule* rule, const struct stat* status) {
  return status->st_ctim.tv_sec * INT64_C(1000) + status->st_ctim.tv_nsec / 1000000 > rule->changed_at;
}

int landlock_prepare(void) {
  uint64_t handled[] = {handled_access(), 0, SCOPE_ABSTRACT_SOCKETS};
  size_t size = landlock_version >= LANDLOCK_WITH_UNIX_SOCKETS ? sizeof handled : sizeof handled[0];
  SCOPED_FD ruleset = syscall(CREATE_RULESET, handled, size, 0);
  for (size_t i = 0; ruleset >= 0 && i < rule_count; i++) {
    if (rules[i].right == RIGHT_STAND_IN) continue;
    // A path that has gone, or has become a link, gives nothing.
    SCOPED_FD place = fd_open_resolving(AT_FDCWD, rules[i].path, O_PATH, RESOLVE_NO_SYMLINKS);
    struct stat status;
    if (place < 0 || fstat(place, &status) < 0) continue;
    if (rules[i].right == RIGHT_UNCHANGED && (!S_ISREG(status.st_mode) || has_changed(&rules[i], &status)))
      continue;
    if (!allow(ruleset, place, access_of(rules[i].right) & (S_ISDIR(status.st_mode) ? UINT64_MAX : ON_FILES)))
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
