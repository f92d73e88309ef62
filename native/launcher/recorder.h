// Reports what the sandbox refuses, from the calls that seccomp holds and the lookups that reach the FUSE
// root. The kernel does the refusing, so a program that races a recorder gains nothing.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>

#include "../common/resolve.h"
#include "events.h"
#include "path_calls.h"

// A thread in the sandbox that waits in a system call.
struct caller {
  pid_t pid;
  int root;
};

// Answers held calls on a thread of its own, so that neither a flood nor a slow disk delays the deadline.
bool recorder_start(int notifications, int root);

void report_denial(const struct caller* caller, struct denial denial);
void report_path(const struct caller* caller, const char* path, enum path_use use);

// Whether the host has something at `path`. A path in a folder that we may not search counts too.
bool exists_outside(const char* path);

bool caller_memory(const struct caller* caller, uint64_t address, void* buffer, size_t size);
bool caller_string(const struct caller* caller, uint64_t address, char text[PATH_MAX]);

// Makes `path` absolute from `folder`, which is a descriptor of the caller's or AT_FDCWD.
bool caller_absolute_path(const struct caller* caller, int folder, const char* path, char absolute[PATH_MAX]);

// The path that a call names, and what it means to do with it.
bool caller_path(const struct caller* caller, const struct path_call* call, const uint64_t* arguments,
                 char absolute[PATH_MAX], enum path_use* use);

bool is_address_call(int number);

// Parses the text of /proc/PID/syscall.
bool parse_system_call(const char* line, int* number, uint64_t arguments[6]);

// Returns whether the path is withheld.
bool audit_path(const struct caller* caller, const char* absolute, enum path_use use);
void audit_lookup(pid_t pid, const char* absent);

// Returns 0, or the errno with which to refuse the call.
int audit_address(const struct caller* caller, const struct sockaddr_storage* address, socklen_t size);
