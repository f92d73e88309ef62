// The record of one wrapped command: how and when it ended, and the start and the end of its output.
// `commandRecord.ts` reads it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RECORD_STDOUT, RECORD_STDERR, RECORD_STREAMS };

// Keeps up to `kept_bytes` of each stream. Until this is called, the others do nothing.
void record_begin(const char* path, size_t kept_bytes);
bool record_keeps_output(void);
void record_output(int stream, const char* data, size_t size);

// Writes the file, and removes the host's marker `PATH.running`, which works even on a full disk.
void record_end(int wait_status, uint64_t ended_at);
