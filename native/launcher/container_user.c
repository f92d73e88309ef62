// Reads the image's accounts itself, since a static program cannot load the image's name services.
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "../common/fd.h"
#include "command.h"
#include "container.h"

#define VARIABLE "EVAL_GUARD_USER"
#define MAX_GROUPS 64

static bool is_number(const char* text) {
  return text[0] != '\0' && text[strspn(text, "0123456789")] == '\0';
}

static bool names(const char* wanted, const char* name, unsigned id) {
  return is_number(wanted) ? strtoul(wanted, NULL, 10) == id : strcmp(wanted, name) == 0;
}

static const struct passwd* find_user(const char* wanted) {
  FILE* file = fopen("/etc/passwd", "re");
  const struct passwd* found = NULL;
  while (file != NULL && (found = fgetpwent(file)) != NULL && !names(wanted, found->pw_name, found->pw_uid))
    continue;
  return found;
}

static bool has_member(const struct group* group, const char* name) {
  char* const* member = group->gr_mem;
  while (*member != NULL && strcmp(*member, name) != 0) member++;
  return *member != NULL;
}

static void share_pipe(int fd) {
  struct stat status;
  if (fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode)) fchmod(fd, 0666);
}

void container_become_user(void) {
  char* rest = strdup(getenv(VARIABLE) != NULL ? getenv(VARIABLE) : "");
  unsetenv(VARIABLE);
  const char* wanted = strsep(&rest, ":");
  if (wanted[0] == '\0' || strcmp(wanted, "root") == 0) wanted = "0";
  const struct passwd* account = find_user(wanted);
  errno = ENOENT;
  if (account == NULL && !is_number(wanted)) die(EXIT_CANNOT_START, "the image has no user %s", wanted);
  uid_t user = account != NULL ? account->pw_uid : strtoul(wanted, NULL, 10);
  setenv("HOME", account != NULL ? account->pw_dir : user == 0 ? "/root" : "/", 0);

  gid_t primary = rest != NULL && is_number(rest) ? strtoul(rest, NULL, 10)
                  : account != NULL               ? account->pw_gid
                                                  : 0;
  gid_t groups[MAX_GROUPS];
  size_t count = 0;
  FILE* file = user == 0 && rest == NULL ? NULL : fopen("/etc/group", "re");
  for (const struct group* each; file != NULL && (each = fgetgrent(file)) != NULL;) {
    if (rest != NULL && names(rest, each->gr_name, each->gr_gid)) primary = each->gr_gid;
    if (account != NULL && count < MAX_GROUPS && has_member(each, account->pw_name))
      groups[count++] = each->gr_gid;
  }
  // The pipes of the command's output are root's, and /dev/stdout would be closed to any other user.
  for (int fd = 0; user != 0 && fd <= STDERR_FILENO; fd++) share_pipe(fd);
  if (setgroups(count, groups) < 0 || setgid(primary) < 0 || setuid(user) < 0)
    die(EXIT_CANNOT_START, "cannot become the user %s", wanted);
}
