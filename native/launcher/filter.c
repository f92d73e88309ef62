#include "filter.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/fs.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <sched.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>

#include "../common/channel.h"
#include "../common/fd.h"
#include "bpf.h"
#include "container.h"
#include "path_calls.h"
#include "rules.h"

#if defined(__x86_64__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__) && !defined(__AARCH64EB__)
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#else
#error "eval-guard supports x86-64 and arm64"
#endif

#define X32_SYSCALL_BIT 0x40000000
#define WAIT_KILLABLE_RECV (1U << 5)

// These calls fail with ENOSYS, which makes libraries fall back. io_uring would bypass the filter, keyrings
// and the kernel log are shared with the host, and clone3 hides its flags behind a pointer.
static const int absent_calls[] = {
    SYS_io_uring_setup,  SYS_io_uring_enter, SYS_io_uring_register,
    SYS_add_key,         SYS_request_key,    SYS_keyctl,
    SYS_syslog,          SYS_clone3,         SYS_bpf,
    SYS_perf_event_open, SYS_userfaultfd,    SYS_open_by_handle_at,
};

// Some families, such as vsock, reach outside even from an empty network namespace.
static void only_confined_families(void) {
  load(LOW_HALF(0));
  answer_if(BPF_JEQ, AF_UNIX, ALLOW);
  answer_if(BPF_JEQ, AF_INET, ALLOW);
  answer_if(BPF_JEQ, AF_INET6, ALLOW);
  answer_unless(AF_NETLINK, FAIL(EAFNOSUPPORT));
  load(LOW_HALF(2));
  answer_if(BPF_JEQ, NETLINK_ROUTE, ALLOW);
  answer(FAIL(EPROTONOSUPPORT));
}

static void no_user_namespace(void) {
  load(LOW_HALF(0));
  answer_if(BPF_JSET, CLONE_NEWUSER, FAIL(EPERM));
  answer(ALLOW);
}

static void only_harmless_controls(void) {
  load(LOW_HALF(1));
  answer_if(BPF_JEQ, TIOCSTI, FAIL(EPERM));
  answer_if(BPF_JEQ, TIOCLINUX, FAIL(EPERM));
  // These name a process to signal, or change a file that is open only for reading.
  static const uint32_t on_the_host[] = {FIOSETOWN, SIOCSPGRP, FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR,
                                         FS_IOC_SETVERSION};
  for (size_t i = 0; landlock_version > 0 && i < COUNT(on_the_host); i++)
    answer_if(BPF_JEQ, on_the_host[i], FAIL(EPERM));
  answer(ALLOW);
}

// A lower limit on descriptors or CPU time would end pid 1, and the sandbox would seem to have been lost.
static void not_about_init(void) {
  load(LOW_HALF(0));
  answer_if(BPF_JEQ, 1, FAIL(EPERM));
  answer(ALLOW);
}

static void notify_if_addressed(void) {
  load(LOW_HALF(4));
  answer_unless(0, NOTIFY);
  load(HIGH_HALF(4));
  answer_unless(0, NOTIFY);
  answer(ALLOW);
}

// Where root is a container's only user, these calls pretend to succeed, so that packages can be installed.
static const int owner_calls[] = {
    SYS_fchown,    SYS_fchownat,  SYS_setuid,   SYS_setgid,   SYS_setreuid,  SYS_setregid,
    SYS_setresuid, SYS_setresgid, SYS_setfsuid, SYS_setfsgid, SYS_setgroups, SYS_capset,
#ifdef SYS_chown
    SYS_chown,     SYS_lchown,
#endif
};

static int flags_argument;

static void notify_if_writing(void) {
  load(LOW_HALF(0) + flags_argument * sizeof(uint64_t));
  answer_if(BPF_JSET, O_ACCMODE | O_CREAT | O_TRUNC, NOTIFY);
  answer(ALLOW);
}

static void watch(const struct path_call* call, bool with_reads) {
  if (!call->may_trap || (!with_reads && (call->use == USE_READ || call->use == USE_READ_ENTRY))) return;
  flags_argument = call->path_argument + 1;
  if (!with_reads && call->use == USE_OPEN)
    on_call(call->number, notify_if_writing);
  else
    answer_if(BPF_JEQ, call->number, NOTIFY);
}

static void build(enum recording recording) {
  load(offsetof(struct seccomp_data, arch));
  answer_unless(NATIVE_ARCH, FAIL(ENOSYS));
  load(offsetof(struct seccomp_data, nr));
  answer_if(BPF_JGE, X32_SYSCALL_BIT, FAIL(ENOSYS));

  for (size_t i = 0; i < COUNT(absent_calls); i++) answer_if(BPF_JEQ, absent_calls[i], FAIL(ENOSYS));
  if (landlock_version > 0) add_shared_host_rules();
  for (size_t i = 0; container != NULL && container->ids == NULL && i < COUNT(owner_calls); i++)
    answer_if(BPF_JEQ, owner_calls[i], FAIL(0));
  on_call(SYS_socket, only_confined_families);
  on_call(SYS_socketpair, only_confined_families);
  on_call(SYS_clone, no_user_namespace);
  on_call(SYS_unshare, no_user_namespace);
  on_call(SYS_prlimit64, not_about_init);
  on_call(SYS_ioctl, only_harmless_controls);
  for (size_t i = 0; recording >= RECORD_WRITES && i < path_call_count; i++)
    watch(&path_calls[i], recording == RECORD_ALL);
  if (recording != RECORD_NOTHING) {
    answer_if(BPF_JEQ, SYS_connect, NOTIFY);
    answer_if(BPF_JEQ, SYS_sendmmsg, NOTIFY);
    on_call(SYS_sendto, notify_if_addressed);
    on_call(SYS_sendmsg, hold_unless_ours);
  }
  answer(ALLOW);
}

bool filter_needs_listener(enum recording recording) {
  return recording != RECORD_NOTHING || landlock_version > 0;
}

int filter_install(enum recording recording) {
  if (getrandom(&channel_pass, sizeof channel_pass, 0) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
    return -1;
  build(recording);
  struct sock_fprog filter = take_program();
  if (!filter_needs_listener(recording)) return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter);

  // From Linux 5.19, a signal cannot interrupt a call that the recorder has begun to look at.
  unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER;
  int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLE_RECV, &filter);
  return listener < 0 && errno == EINVAL ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter)
                                         : listener;
}

static void only_threads(void) {
  load(LOW_HALF(0));
  answer_if(BPF_JSET, CLONE_THREAD, ALLOW);
  answer(FAIL(EPERM));
}

// The first filter has already refused other architectures and clone3.
bool filter_forbid_children(void) {
  load(offsetof(struct seccomp_data, nr));
#ifdef SYS_fork
  answer_if(BPF_JEQ, SYS_fork, FAIL(EPERM));
  answer_if(BPF_JEQ, SYS_vfork, FAIL(EPERM));
#endif
  on_call(SYS_clone, only_threads);
  answer(ALLOW);
  struct sock_fprog filter = take_program();
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0;
}
