// What the supervisor tells the host: one JSON object a line, on standard output.
// Only `events_finish` waits for the host, so a busy host cannot delay the deadline.
#pragma once

#include <stdbool.h>

struct denial {
  const char* access;
  const char* target;
  bool exists_outside;
};

void events_ready(int root);
void events_failed(const char* output);
void events_denied(const struct denial* denial, const char* program);

// These return false if the host has no room for the line yet.
bool events_limit(const char* name);
bool events_flushed(void);
void events_finish(void);
