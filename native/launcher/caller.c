// Reads what a waiting thread has asked for, and reports it.
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "../common/fd.h"
#include "launcher.h"
#include "recorder.h"

// Where links in the sandbox's /etc and /var lead. See `mountPlan.ts`.
#define SYSTEM_COPY "/run/eval-guard/system"

bool exists_outside(const char* path) {
  struct stat status;
  return lstat(path, &status) == 0 || errno == EACCES;
}

void report_denial(const struct caller* caller, struct denial denial) {
  char program[32];
  read_about(caller->pid, "comm", program, sizeof program);
  program[strcspn(program, "\n")] = '\0';
  events_denied(&denial, program);
}

void report_path(const struct caller* caller, const char* path, enum path_use use) {
  if (path_is_within(path, SYSTEM_COPY) && strcmp(path, SYSTEM_COPY) != 0) path += strlen(SYSTEM_COPY);
  const char* access = use == USE_EXECUTE     ? "execute"
                       : use == USE_CONNECT   ? "connect"
                       : path_use_writes(use) ? "write"
                                              : "read";
  report_denial(caller, (struct denial){access, path, exists_outside(path)});
}

// Reads the caller's memory, and returns fewer bytes if its mapping ends first.
static ssize_t read_memory(const struct caller* caller, uint64_t address, void* buffer, size_t size) {
  struct iovec ours = {buffer, size}, theirs = {(void*)(uintptr_t)address, size};
  return process_vm_readv(caller->pid, &ours, 1, &theirs, 1, 0);
}

bool caller_memory(const struct caller* caller, uint64_t address, void* buffer, size_t size) {
  return read_memory(caller, address, buffer, size) == (ssize_t)size;
}

bool caller_string(const struct caller* caller, uint64_t address, char text[PATH_MAX]) {
  ssize_t size = read_memory(caller, address, text, PATH_MAX);
  return size > 0 && memchr(text, '\0', size) != NULL;
}

bool caller_absolute_path(const struct caller* caller, int folder, const char* path,
                          char absolute[PATH_MAX]) {
  ssize_t length = 0;
  if (path[0] != '/') {
    char link[64];
    snprintf(link, sizeof link, folder == AT_FDCWD ? "/proc/%d/cwd" : "/proc/%d/fd/%d", caller->pid, folder);
    length = readlink(link, absolute, PATH_MAX - 1);
    if (length <= 0 || absolute[0] != '/') return false;
    absolute[length++] = '/';
  }
  return snprintf(absolute + length, PATH_MAX - length, "%s", path) < PATH_MAX - length;
}

static enum path_use use_of_open(uint64_t flags) {
  if (flags & O_PATH) return flags & O_NOFOLLOW ? USE_READ_ENTRY : USE_READ;
  if ((flags & O_ACCMODE) != O_RDONLY || flags & (O_CREAT | O_TRUNC)) return USE_WRITE;
  if (flags & O_DIRECTORY) return USE_LIST;
  return flags & O_NOFOLLOW ? USE_READ_ENTRY : USE_READ;
}

bool caller_path(const struct caller* caller, const struct path_call* call, const uint64_t* arguments,
                 char absolute[PATH_MAX], enum path_use* use) {
  uint64_t flags = arguments[call->path_argument + 1];
  if (call->use == USE_OPEN_HOW && !caller_memory(caller, flags, &flags, sizeof flags)) return false;
  *use = call->use == USE_OPEN || call->use == USE_OPEN_HOW ? use_of_open(flags) : call->use;

  char path[PATH_MAX];
  int folder = call->folder_argument == FROM_CWD ? AT_FDCWD : (int)arguments[call->folder_argument];
  return caller_string(caller, arguments[call->path_argument], path) && path[0] != '\0' &&
         caller_absolute_path(caller, folder, path, absolute);
}
