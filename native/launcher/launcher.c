#include "launcher.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../common/fd.h"

void die(int status, const char* format, ...) {
  const char* cause = strerror(errno);
  va_list arguments;
  va_start(arguments, format);
  char message[1024];
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  dprintf(STDERR_FILENO, "eval-guard: %s: %s\n", message, cause);
  _exit(status);
}

uint64_t monotonic_microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * UINT64_C(1000000) + now.tv_nsec / 1000;
}

uint64_t epoch_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * UINT64_C(1000) + now.tv_nsec / 1000000;
}

void close_descriptors_from(int first) {
#ifdef SYS_close_range
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
#endif
  for (long fd = first, limit = sysconf(_SC_OPEN_MAX); fd < limit; fd++) close(fd);
}

bool write_setting(int folder, const char* name, const char* format, ...) {
  SCOPED_FD file = openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  va_list arguments;
  va_start(arguments, format);
  bool written = file >= 0 && vdprintf(file, format, arguments) >= 0;
  va_end(arguments);
  return written;
}

// Older headers lack these. The last call came with Linux 5.12.
enum { TREE_CLONE = 1, WITH_ALL_BENEATH = 0x8000, FROM_DESCRIPTOR = 0x4, TO_DESCRIPTOR = 0x40 };
enum { CALL_OPEN_TREE = 428, CALL_MOVE_MOUNT = 429, CALL_MOUNT_SETATTR = 442 };

bool bind_tree(const char* source, int folder, const char* name, bool is_read_only) {
  SCOPED_FD tree = syscall(CALL_OPEN_TREE, AT_FDCWD, source, TREE_CLONE | WITH_ALL_BENEATH | O_CLOEXEC);
  const uint64_t attributes[4] = {MS_NOSUID | (is_read_only ? MS_RDONLY : 0)};
  return tree >= 0 &&
         syscall(CALL_MOUNT_SETATTR, tree, "", AT_EMPTY_PATH | WITH_ALL_BENEATH, attributes,
                 sizeof attributes) == 0 &&
         syscall(CALL_MOVE_MOUNT, tree, "", folder, name, FROM_DESCRIPTOR | TO_DESCRIPTOR) == 0;
}

bool read_about(pid_t pid, const char* name, char* text, size_t size) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
  SCOPED_FD file = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = file < 0 ? -1 : read(file, text, size - 1);
  text[length < 0 ? 0 : length] = '\0';
  return length > 0;
}
