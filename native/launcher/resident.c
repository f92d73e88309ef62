#include "resident.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "descendants.h"
#include "launcher.h"

#define POLL_MICROSECONDS 50000

uint64_t resident_limit;

static uint64_t bytes_in(const char* status, const char* field) {
  const char* line = strstr(status, field);
  return line == NULL ? 0 : 1024 * strtoull(line + strlen(field), NULL, 10);
}

// Mapped files are left out, since the kernel can drop them.
static uint64_t bytes_used(pid_t thread) {
  char status[4096];
  if (!read_about(thread, "status", status, sizeof status)) return 0;
  return bytes_in(status, "\nRssAnon:") + bytes_in(status, "\nRssShmem:") + bytes_in(status, "\nVmSwap:");
}

static void check(pid_t pid, bool is_ours);

static void check_children(pid_t pid, pid_t thread) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, thread);
  FILE* children = fopen(path, "re");
  if (children == NULL) return;
  for (pid_t child; fscanf(children, "%d", &child) == 1;) check(child, false);
  fclose(children);
}

// The kernel lists children by thread. A main thread that has ended reports no memory, so the next is asked.
static void check(pid_t pid, bool is_ours) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/task", pid);
  DIR* threads = opendir(path);
  if (threads == NULL) return;
  uint64_t used = 0;
  for (struct dirent* entry; (entry = readdir(threads)) != NULL;) {
    pid_t thread = atoi(entry->d_name);
    if (thread <= 0) continue;
    if (used == 0) used = bytes_used(thread);
    check_children(pid, thread);
  }
  closedir(threads);
  if (!is_ours && used > resident_limit) kill_unasked(pid, SIGKILL);
}

static void* watch(void* unused) {
  for (;;) {
    usleep(POLL_MICROSECONDS);
    check(getpid(), true);
  }
  return unused;
}

bool resident_watch(void) {
  pthread_t thread;
  return resident_limit == 0 || pthread_create(&thread, NULL, watch, NULL) == 0;
}
