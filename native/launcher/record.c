#include "record.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../common/fd.h"

// The first half of `data` is the start of the stream. The second half is a ring that holds its end.
struct excerpt {
  char* data;
  uint64_t total;
};

static const char* file_path;
static size_t half;
static struct excerpt excerpts[RECORD_STREAMS];

void record_begin(const char* path, size_t kept_bytes) {
  file_path = path;
  half = kept_bytes / 2;
  for (int stream = 0; stream < RECORD_STREAMS; stream++) {
    if ((excerpts[stream].data = malloc(2 * half)) == NULL) half = 0;
  }
}

bool record_keeps_output(void) { return half > 0; }

void record_output(int stream, const char* data, size_t size) {
  struct excerpt* excerpt = &excerpts[stream];
  while (half > 0 && size > 0) {
    size_t offset = excerpt->total % half, part = size < half - offset ? size : half - offset;
    memcpy(excerpt->data + (excerpt->total < half ? 0 : half) + offset, data, part);
    excerpt->total += part;
    data += part;
    size -= part;
  }
}

static void write_excerpt(int file, const struct excerpt* excerpt) {
  if (excerpt->total <= 2 * half) {
    fd_write_all(file, excerpt->data, excerpt->total);
    return;
  }
  size_t oldest = excerpt->total % half;
  fd_write_all(file, excerpt->data, half);
  dprintf(file, "\n[%" PRIu64 " bytes dropped]\n", excerpt->total - 2 * half);
  fd_write_all(file, excerpt->data + half + oldest, half - oldest);
  fd_write_all(file, excerpt->data + half, oldest);
}

// The file holds stdout, stderr, and a last line with the wait status, the time and the size of stdout.
void record_end(int wait_status, uint64_t ended_at) {
  if (file_path == NULL) return;
  SCOPED_FD file = open(file_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  write_excerpt(file, &excerpts[RECORD_STDOUT]);
  int64_t stdout_size = lseek(file, 0, SEEK_CUR);
  write_excerpt(file, &excerpts[RECORD_STDERR]);
  dprintf(file, "\n%d %" PRIu64 " %" PRId64 "\n", wait_status, ended_at, stdout_size);

  char marker[PATH_MAX];
  snprintf(marker, sizeof marker, "%s.running", file_path);
  unlink(marker);
}
