// A cgroup v2 of the sandbox's own, which limits all of its processes together.
#pragma once

#include <stdbool.h>

// Makes the cgroup beneath a delegated one. Each setting is FILE=VALUE, and the list ends in NULL.
bool cgroup_create(const char* parent, char* const* settings);

// These do nothing unless `cgroup_create` has made a cgroup.
bool cgroup_join(void);
bool cgroup_ran_out_of_memory(void);
void cgroup_remove(void);
