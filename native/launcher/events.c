#include "events.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

// Lines stay far below the size at which a local socket would split a write.
#define MAX_TEXT 1024
#define ESCAPED_SIZE (6 * MAX_TEXT + 1)
#define LINE_SIZE (2 * ESCAPED_SIZE + 128)

// Denials wait here while the host is busy. Those past the limit are counted as violations, routine or not.
#define MAX_BACKLOG (8 << 20)

static struct waiting {
  struct waiting* next;
  char line[];
} *backlog, **backlog_end = &backlog;
static size_t backlog_bytes;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned long unreported_denials;

static const char* escape(const char* text, char escaped[ESCAPED_SIZE]) {
  char* end = escaped;
  for (size_t i = 0; i < MAX_TEXT && text[i] != '\0'; i++) {
    unsigned char byte = text[i];
    end += sprintf(end, byte < ' ' || byte == '"' || byte == '\\' ? "\\u%04x" : "%c", byte);
  }
  *end = '\0';
  return escaped;
}

static bool send_line(const char* line, int flags) {
  return send(STDOUT_FILENO, line, strlen(line), flags | MSG_NOSIGNAL) >= 0;
}

// Sends what has waited for the host, in order. Returns whether all of it has gone.
static bool send_backlog(int flags) {
  for (struct waiting* next; backlog != NULL; backlog = next) {
    if (!send_line(backlog->line, flags)) return false;
    backlog_bytes -= strlen(backlog->line);
    next = backlog->next;
    free(backlog);
  }
  backlog_end = &backlog;
  if (unreported_denials == 0) return true;
  char line[64];
  snprintf(line, sizeof line, "{\"event\":\"overflowed\",\"count\":%lu}\n", unreported_denials);
  if (!send_line(line, flags)) return false;
  unreported_denials = 0;
  return true;
}

static bool keep(const char* line, size_t room) {
  size_t length = strlen(line);
  struct waiting* kept = backlog_bytes + length > room ? NULL : calloc(1, sizeof *kept + length + 1);
  if (kept == NULL) return false;
  memcpy(kept->line, line, length);
  backlog_bytes += length;
  *backlog_end = kept;
  backlog_end = &kept->next;
  return true;
}

// `denial` is what the line describes, or NULL. Lookups of what does not exist get half of the backlog, so
// that a flood of them leaves room for a real attempt.
static bool emit(const char* line, const struct denial* denial) {
  pthread_mutex_lock(&lock);
  bool sent = send_backlog(MSG_DONTWAIT) && send_line(line, MSG_DONTWAIT);
  if (!sent && denial != NULL && !keep(line, denial->exists_outside ? MAX_BACKLOG : MAX_BACKLOG / 2))
    unreported_denials++;
  pthread_mutex_unlock(&lock);
  return sent;
}

void events_ready(int root) {
  char line[64];
  snprintf(line, sizeof line, "{\"event\":\"ready\",\"root\":%d}\n", root);
  emit(line, NULL);
}

void events_failed(const char* output) {
  char line[LINE_SIZE], escaped[ESCAPED_SIZE];
  snprintf(line, sizeof line, "{\"event\":\"failed\",\"output\":\"%s\"}\n", escape(output, escaped));
  emit(line, NULL);
}

void events_denied(const struct denial* denial, const char* program) {
  char line[LINE_SIZE], target[ESCAPED_SIZE], name[ESCAPED_SIZE];
  snprintf(
      line, sizeof line,
      "{\"event\":\"denied\",\"access\":\"%s\",\"target\":\"%s\",\"existsOutside\":%s,\"program\":\"%s\"}\n",
      denial->access, escape(denial->target, target), denial->exists_outside ? "true" : "false",
      escape(program, name));
  emit(line, denial);
}

bool events_limit(const char* name) {
  char line[64];
  snprintf(line, sizeof line, "{\"event\":\"limit\",\"name\":\"%s\"}\n", name);
  return emit(line, NULL);
}

bool events_flushed(void) { return emit("{\"event\":\"flushed\"}\n", NULL); }

void events_finish(void) {
  pthread_mutex_lock(&lock);
  send_backlog(0);
  pthread_mutex_unlock(&lock);
}
