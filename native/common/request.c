#include "request.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "channel.h"
#include "fd.h"

// A request is this header, then the directory, arguments and variables, each ending in a zero byte.
struct header {
  struct request_stdio stdio;
  uint32_t argument_count;
  uint32_t variable_count;
};

static bool write_strings(int file, char* const* strings, uint32_t* count) {
  for (*count = 0; strings[*count] != NULL; ++*count) {
    if (!fd_write_all(file, strings[*count], strlen(strings[*count]) + 1)) return false;
  }
  return true;
}

int request_send(int channel, const struct request* request, const int* fds) {
  struct header header = {.stdio = request->stdio};
  SCOPED_FD file = memfd_create("request", MFD_CLOEXEC);
  if (file < 0 || lseek(file, sizeof header, SEEK_SET) < 0 ||
      !fd_write_all(file, request->cwd, strlen(request->cwd) + 1) ||
      !write_strings(file, request->argv, &header.argument_count) ||
      !write_strings(file, request->env, &header.variable_count) ||
      pwrite(file, &header, sizeof header, 0) < 0) {
    return -errno;
  }

  int all[REQUEST_FD_LIMIT + 1] = {file};
  size_t count = __builtin_popcountll(request->stdio.forwarded);
  memcpy(all + 1, fds, count * sizeof(int));
  return channel_send(channel, "", 1, all, count + 1);
}

static char* next_string(char** cursor, const char* end) {
  char* start = *cursor;
  char* terminator = memchr(start, '\0', end - start);
  if (terminator == NULL) return NULL;
  *cursor = terminator + 1;
  return start;
}

static bool read_strings(char** cursor, const char* end, char** strings, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if ((strings[i] = next_string(cursor, end)) == NULL) return false;
  }
  return true;
}

bool request_parse(char* data, size_t size, struct request* request) {
  struct header header;
  if (size < sizeof header) return false;
  memcpy(&header, data, sizeof header);
  size_t count = (size_t)header.argument_count + header.variable_count;
  if (header.argument_count == 0 || count > size) return false;

  char** argv = calloc(count + 2, sizeof *argv);
  if (argv == NULL) return false;
  char** env = argv + header.argument_count + 1;
  char* cursor = data + sizeof header;
  const char* end = data + size;
  const char* cwd = next_string(&cursor, end);
  if (cwd == NULL || !read_strings(&cursor, end, argv, header.argument_count) ||
      !read_strings(&cursor, end, env, header.variable_count)) {
    free(argv);
    return false;
  }
  *request = (struct request){.stdio = header.stdio, .cwd = cwd, .argv = argv, .env = env};
  return true;
}
