#include "rlimits.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

#include "filter.h"

bool limits_parse(struct limits* limits, const char* text) {
  return sscanf(text, "memoryBytes=%" SCNu64, &limits->memory_bytes) == 1 ||
         sscanf(text, "processes=%" SCNu64, &limits->processes) == 1 ||
         sscanf(text, "cpuSeconds=%" SCNu64, &limits->cpu_seconds) == 1 ||
         sscanf(text, "fileBytes=%" SCNu64, &limits->file_bytes) == 1 ||
         sscanf(text, "singleProcess=%" SCNu64, &limits->single_process) == 1;
}

static bool lower(int resource, uint64_t soft, uint64_t hard) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) < 0) return false;
  if (soft < limit.rlim_cur) limit.rlim_cur = soft;
  if (hard < limit.rlim_max) limit.rlim_max = hard;
  return setrlimit(resource, &limit) == 0;
}

// Memory uses RLIMIT_DATA, as Node and others reserve far more address space than they use. The spare CPU
// second lets SIGXCPU name the cause before SIGKILL comes. Core files would litter the workspace.
bool limits_apply(const struct limits* limits) {
  return lower(RLIMIT_CORE, 0, RLIM_INFINITY) &&
         (limits->memory_bytes == 0 || lower(RLIMIT_DATA, limits->memory_bytes, limits->memory_bytes)) &&
         (limits->processes == 0 || lower(RLIMIT_NPROC, limits->processes, limits->processes)) &&
         (limits->cpu_seconds == 0 || lower(RLIMIT_CPU, limits->cpu_seconds, limits->cpu_seconds + 1)) &&
         (limits->file_bytes == 0 || lower(RLIMIT_FSIZE, limits->file_bytes, limits->file_bytes)) &&
         (limits->single_process == 0 || filter_forbid_children());
}
