#include "activity.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>

#include "../common/channel.h"
#include "../common/fd.h"
#include "launcher.h"

struct change {
  uint64_t at;
  uint64_t is_busy;
};

static int file = -1;
static uint64_t busy_since;
static unsigned answers;

void activity_tell(bool is_busy) {
  static bool was_busy;
  if (is_busy == was_busy) return;
  was_busy = is_busy;
  struct change change = {epoch_milliseconds(), is_busy};
  channel_send(SUPERVISOR_FD, &change, sizeof change, NULL, 0);
}

// An answer is told from a change by its size.
void activity_answer(void) { channel_send(SUPERVISOR_FD, "", 1, NULL, 0); }

void activity_open(const char* path) {
  file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  // An earlier writer may have died in the middle of a line.
  fd_write_all(file, "\n", 1);
}

static void note(struct change change) {
  if (file >= 0 && change.is_busy) dprintf(file, "{\"from\":%" PRIu64 "}\n", change.at);
  if (file >= 0 && !change.is_busy && busy_since > 0) {
    dprintf(file, "{\"from\":%" PRIu64 ",\"to\":%" PRIu64 "}\n", busy_since, change.at);
  }
  busy_since = change.is_busy ? change.at : 0;
}

bool activity_hear(int init) {
  struct change change;
  ssize_t size;
  while ((size = recv(init, &change, sizeof change, MSG_DONTWAIT)) > 0) {
    if (size == sizeof change) {
      note(change);
    } else {
      answers++;
    }
  }
  return size < 0 && errno == EAGAIN;
}

unsigned activity_answers(void) { return answers; }

void activity_finish(void) { note((struct change){epoch_milliseconds(), false}); }
