#include "events.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

// Lines stay far below the size at which a local socket would split a write.
#define MAX_TEXT 1024
#define ESCAPED_SIZE (6 * MAX_TEXT + 1)
#define LINE_SIZE (2 * ESCAPED_SIZE + 128)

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

static bool send_overflow(int flags) {
  if (unreported_denials == 0) return true;
  char line[64];
  snprintf(line, sizeof line, "{\"event\":\"overflowed\",\"count\":%lu}\n", unreported_denials);
  if (!send_line(line, flags)) return false;
  unreported_denials = 0;
  return true;
}

static bool emit(const char* line, bool is_denial) {
  pthread_mutex_lock(&lock);
  bool sent = send_overflow(MSG_DONTWAIT) && send_line(line, MSG_DONTWAIT);
  if (!sent && is_denial) unreported_denials++;
  pthread_mutex_unlock(&lock);
  return sent;
}

void events_ready(int root) {
  char line[64];
  snprintf(line, sizeof line, "{\"event\":\"ready\",\"root\":%d}\n", root);
  emit(line, false);
}

void events_failed(const char* output) {
  char line[LINE_SIZE], escaped[ESCAPED_SIZE];
  snprintf(line, sizeof line, "{\"event\":\"failed\",\"output\":\"%s\"}\n", escape(output, escaped));
  emit(line, false);
}

void events_denied(const struct denial* denial, const char* program) {
  char line[LINE_SIZE], target[ESCAPED_SIZE], name[ESCAPED_SIZE];
  snprintf(
      line, sizeof line,
      "{\"event\":\"denied\",\"access\":\"%s\",\"target\":\"%s\",\"existsOutside\":%s,\"program\":\"%s\"}\n",
      denial->access, escape(denial->target, target), denial->exists_outside ? "true" : "false",
      escape(program, name));
  emit(line, true);
}

bool events_limit(const char* name) {
  char line[64];
  snprintf(line, sizeof line, "{\"event\":\"limit\",\"name\":\"%s\"}\n", name);
  return emit(line, false);
}

bool events_flushed(void) { return emit("{\"event\":\"flushed\"}\n", false); }

void events_finish(void) {
  pthread_mutex_lock(&lock);
  send_overflow(0);
  pthread_mutex_unlock(&lock);
}
