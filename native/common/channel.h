// Local sockets that carry descriptors. Functions return -errno on failure.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define CHANNEL_ADDRESS_SIZE 48
#define CHANNEL_MAX_FDS 65

// Addresses are abstract: they leave no file behind, and no sandbox can reach them.
int channel_listen(char address[CHANNEL_ADDRESS_SIZE]);

// Any user can see an abstract address, so both ends refuse a peer with another user id.
int channel_accept(int listener);
int channel_connect(const char* address);

// A random token that our own calls put in their last argument register, so that the seccomp filter lets them
// pass. An exec wipes it, so commands never learn it.
extern uint64_t channel_pass;

int channel_send(int channel, const void* data, size_t size, const int* fds, size_t fd_count);

// Returns the bytes received, or 0 at the end. `fd_count` gives the room in `fds` and gets the count.
ssize_t channel_receive(int channel, void* data, size_t size, int* fds, size_t* fd_count);
