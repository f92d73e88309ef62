#include "usage.h"

#include <dirent.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "descendants.h"
#include "events.h"
#include "launcher.h"
#include "rules.h"

#define MEMORY_POLL_MICROSECONDS 50000
#define TASKS_POLL_MICROSECONDS 250000

// The kernel's own limit on tasks is this inexact for root, and under Landlock root has none.
#define SPARE_TASKS 320

static uint64_t each_limit, all_limit, task_limit;

// The levels above the commands: the supervisor, bubblewrap unless Landlock is used, and `serve`.
static int own_levels(void) { return landlock_version > 0 ? 2 : 3; }

struct census {
  // Counts shared pages once, which is slow.
  bool is_exact;
  bool kills_all;
  uint64_t bytes, tasks, largest_bytes;
  pid_t largest;
};

bool usage_parse(const char* text) {
  return sscanf(text, "each=%" SCNu64, &each_limit) == 1 || sscanf(text, "all=%" SCNu64, &all_limit) == 1 ||
         sscanf(text, "tasks=%" SCNu64, &task_limit) == 1;
}

static uint64_t bytes_in(const char* text, const char* field) {
  const char* line = strstr(text, field);
  return line == NULL ? 0 : 1024 * strtoull(line + strlen(field), NULL, 10);
}

// Mapped files are left out, since the kernel can drop them.
static uint64_t bytes_used(pid_t thread, bool is_exact) {
  char text[4096];
  if (is_exact && read_about(thread, "smaps_rollup", text, sizeof text))
    return bytes_in(text, "\nPss_Anon:") + bytes_in(text, "\nPss_Shmem:") + bytes_in(text, "\nSwapPss:");
  if (!read_about(thread, "status", text, sizeof text)) return 0;
  return bytes_in(text, "\nRssAnon:") + bytes_in(text, "\nRssShmem:") + bytes_in(text, "\nVmSwap:");
}

static void count(pid_t pid, int level, struct census* census);

static void count_children(pid_t pid, pid_t thread, int level, struct census* census) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, thread);
  FILE* children = fopen(path, "re");
  if (children == NULL) return;
  for (pid_t child; fscanf(children, "%d", &child) == 1;) count(child, level + 1, census);
  fclose(children);
}

// The kernel lists children by thread. A main thread that has ended reports no memory, so the next is asked.
static void count(pid_t pid, int level, struct census* census) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/task", pid);
  DIR* threads = opendir(path);
  if (threads == NULL) return;
  bool is_command = level >= own_levels();
  // A stopped process forks no more while its children are listed.
  if (is_command && census->kills_all) kill_unasked(pid, SIGSTOP);
  uint64_t used = 0;
  for (struct dirent* entry; (entry = readdir(threads)) != NULL;) {
    pid_t thread = atoi(entry->d_name);
    if (thread <= 0) continue;
    census->tasks += is_command;
    if (is_command && used == 0 && (each_limit > 0 || all_limit > 0))
      used = bytes_used(thread, census->is_exact);
    count_children(pid, thread, level, census);
  }
  closedir(threads);
  if (is_command && (census->kills_all || (each_limit > 0 && used > each_limit))) kill_unasked(pid, SIGKILL);
  census->bytes += used;
  if (used > census->largest_bytes) {
    census->largest = pid;
    census->largest_bytes = used;
  }
}

static struct census take(struct census census) {
  count(getpid(), 0, &census);
  return census;
}

static void* watch(void* unused) {
  bool told_of_memory = false, told_of_tasks = false;
  for (;;) {
    usleep(each_limit > 0 || all_limit > 0 ? MEMORY_POLL_MICROSECONDS : TASKS_POLL_MICROSECONDS);
    struct census census = take((struct census){0});
    if (all_limit > 0 && census.bytes > all_limit) census = take((struct census){.is_exact = true});
    if (all_limit > 0 && census.bytes > all_limit) {
      told_of_memory = told_of_memory || events_limit("memory");
      kill_unasked(census.largest, SIGKILL);
    }
    // The kernel counts our own processes towards its limit.
    if (task_limit > 0 && census.tasks + own_levels() >= task_limit)
      told_of_tasks = told_of_tasks || events_limit("processes");
    if (task_limit > 0 && census.tasks > task_limit + SPARE_TASKS) take((struct census){.kills_all = true});
  }
  return unused;
}

bool usage_watch(void) {
  pthread_t thread;
  return (each_limit == 0 && all_limit == 0 && task_limit == 0) ||
         pthread_create(&thread, NULL, watch, NULL) == 0;
}
