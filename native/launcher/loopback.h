// Gives the host a socket that listens on the sandbox's own loopback. The host then serves the sandbox with
// no relay in between, and opens no port of its own.
#pragma once

void loopback_hand_out(int channel);
