// A read-only FUSE file system that is the sandbox's root, and holds only the way to its mounts.
//
// The kernel caches what is there, so allowed paths never reach us. A lookup of anything else does, by
// whatever route, and is recorded. See docs/sandbox.md.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum node_type { NODE_FOLDER = 'd', NODE_FILE = 'f', NODE_LINK = 'l', NODE_MASKED_FILE = 'm' };

// Adds a node with its parents. `text` is a file's content or a link's target, and must outlive it.
bool fuse_root_add(enum node_type type, const char* path, const char* text);

// Enters new user and mount namespaces, and mounts the file system where `fuseRoot.ts` tells bubblewrap to
// find it. Returns the descriptor for `fuse_root_serve`, or -1.
int fuse_root_mount(uint64_t temporary_bytes);

// Only mounts it, in the caller's namespaces and on their stage. Returns as `fuse_root_mount` does.
int fuse_root_attach(void);

// Lays the private /tmp over the FUSE root's, so that lookups of the host's files there are seen too.
// The file system must be served by now.
void fuse_root_cover_tmp(void);

// Serves on a thread of its own, which takes over the descriptor.
bool fuse_root_serve(int device);

// Starts recording. Call it once the sandbox is ready, so that bubblewrap's own lookups do not count.
void fuse_root_start_recording(void);

// Answers one request of the kernel's.
void fuse_root_answer(int device, const void* request, size_t size);
