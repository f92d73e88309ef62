// One executable plays every part:
//
//   host -- supervise -- bwrap -- serve -- commands
//           (outside)             (pid 1 inside)
//
// For an image, `contain` takes the place of bwrap. With Landlock there is no bwrap, and `serve` is a
// subreaper in place of pid 1. The supervisor owns the deadline and the record. Each link is a lifeline: when
// the host dies the supervisor kills the sandbox, and when the supervisor dies `serve` exits, which ends all
// beneath it. `run` is the client that a host spawns in place of a command, and `isolate` is a host and
// client in one. `keep` confines nothing: it sees to it that no process of a harness outlives its run.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// The exit status when no sandbox could be had.
#define EXIT_NO_SANDBOX 125

// Mounts are prepared here. Every machine has this folder, and no sandbox needs what is in it.
#define STAGE "/dev/pts"

// The descriptor on which `serve` finds its supervisor. Those of `--data` follow it.
#define SUPERVISOR_FD 3

// The descriptors that `serve` hands over when it is ready. The last one is optional.
enum { READY_PIDFD, READY_ROOT, READY_NOTIFICATIONS, READY_FD_COUNT };

// From then on the supervisor sends `serve` a byte with each client's channel, or this byte alone.
#define ASK_IF_ALIVE "?"

// Each takes the arguments after its name.
int supervise_main(char** args);
int serve_main(char** args);
int run_main(char** args);
int isolate_main(char** args);
int keep_main(char** args);
int contain_main(char** args);
int contained_main(char** args);
int as_root_main(char** args);
int probe_main(void);

// Prints the message and the text of errno, and exits.
_Noreturn void die(int status, const char* format, ...) __attribute__((format(printf, 2, 3)));

uint64_t monotonic_microseconds(void);
uint64_t epoch_milliseconds(void);
void close_descriptors_from(int first);

// Writes one of the kernel's settings, in a single write.
bool write_setting(int folder, const char* name, const char* format, ...)
    __attribute__((format(printf, 3, 4)));

// Mounts `source`, with all beneath it, at `name` in `folder`, or with an empty name at `folder` itself.
bool bind_tree(const char* source, int folder, const char* name, bool is_read_only);

// Reads the start of /proc/PID/NAME as a string.
bool read_about(pid_t pid, const char* name, char* text, size_t size);
