#include "recorder.h"

#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>

#include "../common/fd.h"
#include "broker.h"
#include "rules.h"
#include "stand_in.h"

// Linux 6.6: caller and recorder hand the CPU straight to each other, which is three times as fast.
#define SET_FLAGS SECCOMP_IOW(4, uint64_t)
#define SYNC_WAKE_UP 1

static int notifications, sandbox_root;

// The most messages of one sendmmsg that are inspected, since each means reading the kernel's tables.
#define MAX_MESSAGES 16

bool is_address_call(int number) {
  return number == SYS_connect || number == SYS_sendto || number == SYS_sendmsg || number == SYS_sendmmsg;
}

static int inspect_address(const struct caller* caller, uint64_t pointer, socklen_t size) {
  struct sockaddr_storage address = {0};
  if (size >= sizeof address) size = sizeof address - 1;
  return pointer != 0 && caller_memory(caller, pointer, &address, size)
             ? audit_address(caller, &address, size)
             : 0;
}

static int inspect_messages(const struct caller* caller, uint64_t pointer, unsigned count) {
  int error = 0;
  struct msghdr message;
  for (unsigned i = 0; i < count && i < MAX_MESSAGES && error == 0; i++, pointer += sizeof(struct mmsghdr)) {
    if (!caller_memory(caller, pointer, &message, sizeof message)) break;
    error = inspect_address(caller, (uintptr_t)message.msg_name, message.msg_namelen);
  }
  return error;
}

static int inspect_addresses(const struct caller* caller, int number, const uint64_t* arguments) {
  if (number == SYS_connect) return inspect_address(caller, arguments[1], arguments[2]);
  if (number == SYS_sendto) return inspect_address(caller, arguments[4], arguments[5]);
  return inspect_messages(caller, arguments[1], number == SYS_sendmsg ? 1 : arguments[2]);
}

// Returns LET_THROUGH, or the errno with which the call ends. It may name a text to open instead.
static int inspect(const struct caller* caller, int number, const uint64_t* arguments,
                   const char** stand_in) {
  if (is_address_call(number)) {
    int error = inspect_addresses(caller, number, arguments);
    return error == 0 ? LET_THROUGH : error;
  }
  for (size_t i = 0; landlock_version > 0 && i < brokered_call_count; i++) {
    if (brokered_calls[i].number == number)
      return brokered_calls[i].decide(caller, &brokered_calls[i], arguments);
  }
  for (const struct path_call* call = path_calls; call < path_calls + path_call_count; call++) {
    char path[PATH_MAX];
    enum path_use use;
    if (call->number != number || !caller_path(caller, call, arguments, path, &use)) continue;
    bool is_withheld = audit_path(caller, path, use);
    if (landlock_version > 0 && is_opening_settings(call, use, path)) {
      *stand_in = rules_stand_in(path);
      if (is_withheld) return ENOENT;
    }
  }
  return LET_THROUGH;
}

// In the host's network a real socket is never safe. This one is connected to nothing for good, and lets the
// program go on to name the address that it wants. Returns its number in the caller, or -1.
static int hand_out_dead_socket(uint64_t id, int type) {
  int pair[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (type & SOCK_NONBLOCK), 0, pair) < 0) return -1;
  close(pair[1]);
  SCOPED_FD dead = pair[0];
  struct seccomp_notif_addfd gift = {.id = id, .srcfd = dead, .newfd_flags = type & SOCK_CLOEXEC};
  return ioctl(notifications, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
}

static struct seccomp_notif_resp answer_to(const struct seccomp_notif* call) {
  uint64_t arguments[6];
  memcpy(arguments, call->data.args, sizeof arguments);
  if (call->data.nr == SYS_socket) {
    int fd = hand_out_dead_socket(call->id, arguments[1]);
    return (struct seccomp_notif_resp){.id = call->id, .val = fd < 0 ? 0 : fd, .error = fd < 0 ? -EACCES : 0};
  }
  struct caller caller = {.pid = call->pid, .root = sandbox_root};
  const char* stand_in = NULL;
  int verdict = inspect(&caller, call->data.nr, arguments, &stand_in);
  int fd = stand_in == NULL ? -1 : stand_in_hand_out(notifications, call->id, stand_in);
  if (fd >= 0) return (struct seccomp_notif_resp){.id = call->id, .val = fd};
  return verdict == LET_THROUGH
             ? (struct seccomp_notif_resp){.id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE}
             : (struct seccomp_notif_resp){.id = call->id, .error = -verdict};
}

static bool sandbox_is_empty(void) {
  struct pollfd watched = {notifications, POLLIN, 0};
  return poll(&watched, 1, 0) > 0 && watched.revents & (POLLHUP | POLLNVAL);
}

// A call is answered after it is reported, so a command's denials reach the host before its exit does.
static void* record(void* unused) {
  for (;;) {
    struct seccomp_notif call = {0};
    if (ioctl(notifications, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0) {
      if (sandbox_is_empty()) return unused;
      continue;
    }
    struct seccomp_notif_resp answer = answer_to(&call);
    ioctl(notifications, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
}

bool recorder_start(int notifications_fd, int root) {
  notifications = notifications_fd;
  sandbox_root = root;
  ioctl(notifications, SET_FLAGS, SYNC_WAKE_UP);
  pthread_t thread;
  return pthread_create(&thread, NULL, record, NULL) == 0;
}
