// Seccomp rules for what namespaces would have kept out of reach, and Landlock does not.
#include <sys/socket.h>

#include "../common/fd.h"
#include "bpf.h"
#include "broker.h"
#include "rules.h"

#define SOCKET_TYPE_MASK 0xf
#define SYS_PIDFD_SEND_SIGNAL 424

// Calls from this number on are newer than these rules, and some of them change a file's attributes.
#define FIRST_UNKNOWN_CALL 457

// System V objects and message queues are the whole machine's. libc has other ways to do the rest.
static const int absent_calls[] = {
    SYS_shmget, SYS_shmat,  SYS_shmctl,    SYS_semget, SYS_semop,   SYS_semtimedop, SYS_semctl,
    SYS_msgget, SYS_msgsnd, SYS_msgrcv,    SYS_msgctl, SYS_mq_open, SYS_mq_unlink,  SYS_PIDFD_SEND_SIGNAL,
#ifdef __x86_64__
    SYS_utime,  SYS_utimes, SYS_futimesat,
#endif
};

static const int attribute_calls[] = {SYS_setxattr,    SYS_lsetxattr,    SYS_fsetxattr,
                                      SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr};

static bool has_unix_sockets(void) { return landlock_version >= LANDLOCK_WITH_UNIX_SOCKETS; }

// A call that is held here gets a dead socket from the recorder.
static void no_real_socket(void) {
  load(LOW_HALF(0));
  answer_if(BPF_JEQ, AF_UNIX, has_unix_sockets() ? ALLOW : NOTIFY);
  answer_if(BPF_JEQ, AF_INET, NOTIFY);
  answer_if(BPF_JEQ, AF_INET6, NOTIFY);
  answer(FAIL(EAFNOSUPPORT));
}

// A pair for datagrams could send to any address.
static void only_closed_pairs(void) {
  load(LOW_HALF(0));
  answer_unless(AF_UNIX, FAIL(EAFNOSUPPORT));
  load(LOW_HALF(1));
  keep_bits(SOCKET_TYPE_MASK);
  answer_if(BPF_JEQ, SOCK_STREAM, ALLOW);
  answer_if(BPF_JEQ, SOCK_SEQPACKET, ALLOW);
  answer(has_unix_sockets() ? ALLOW : FAIL(EACCES));
}

static void hold_new_owner(void) {
  load(LOW_HALF(1));
  answer_if(BPF_JEQ, F_SETOWN, NOTIFY);
  answer_if(BPF_JEQ, F_SETOWN_EX, FAIL(EPERM));
  answer(ALLOW);
}

static void hold_unless_about_itself(void) {
  load(LOW_HALF(0));
  answer_if(BPF_JEQ, 0, ALLOW);
  hold_unless_ours();
}

// Early Landlock misses that O_TRUNC empties a file opened for reading. Other calls go on to later rules.
static void refuse_truncating_for_reading(int number, int flags_position) {
  skip_unless(number, 5);
  load(LOW_HALF(0) + flags_position * sizeof(uint64_t));
  keep_bits(O_TRUNC | O_ACCMODE);
  skip_if(O_TRUNC | O_RDONLY, 1);
  skip_unless(O_TRUNC | O_ACCMODE, 1);
  answer(FAIL(EACCES));
  load(offsetof(struct seccomp_data, nr));
}

void add_shared_host_rules(void) {
  answer_if(BPF_JGE, FIRST_UNKNOWN_CALL, FAIL(ENOSYS));
  for (size_t i = 0; i < COUNT(absent_calls); i++) answer_if(BPF_JEQ, absent_calls[i], FAIL(ENOSYS));
  for (size_t i = 0; i < COUNT(attribute_calls); i++)
    answer_if(BPF_JEQ, attribute_calls[i], FAIL(EOPNOTSUPP));

  on_call(SYS_socket, no_real_socket);
  on_call(SYS_socketpair, only_closed_pairs);
  if (!has_unix_sockets()) answer_if(BPF_JEQ, SYS_bind, FAIL(EACCES));

  on_call(SYS_fcntl, hold_new_owner);
  on_call(SYS_kill, hold_unless_about_itself);
  on_call(SYS_prlimit64, hold_unless_about_itself);
  for (size_t i = 0; i < brokered_call_count; i++) answer_if(BPF_JEQ, brokered_calls[i].number, NOTIFY);

  if (landlock_version >= LANDLOCK_WITH_TRUNCATE) return;
  answer_if(BPF_JEQ, SYS_truncate, FAIL(EACCES));
  answer_if(BPF_JEQ, SYS_openat2, FAIL(ENOSYS));
  refuse_truncating_for_reading(SYS_openat, 2);
#ifdef SYS_open
  refuse_truncating_for_reading(SYS_open, 1);
#endif
}
