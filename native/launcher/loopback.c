#include "loopback.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "../common/channel.h"
#include "../common/fd.h"
#include "rules.h"

// Returns the port, or -errno.
static int listen_on_loopback(int* listener) {
  // With Landlock the loopback is the host's, where every user could connect.
  if (landlock_version > 0) return -EOPNOTSUPP;
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof address;
  *listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (*listener < 0 || bind(*listener, (struct sockaddr*)&address, size) < 0 ||
      listen(*listener, SOMAXCONN) < 0 || getsockname(*listener, (struct sockaddr*)&address, &size) < 0) {
    return -errno;
  }
  return ntohs(address.sin_port);
}

void loopback_hand_out(int channel) {
  SCOPED_FD listener = -1;
  int port = listen_on_loopback(&listener);
  channel_send(channel, &port, sizeof port, &listener, port > 0);
}
