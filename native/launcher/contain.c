// contain OPTIONS... -- SERVE-ARGUMENTS...
// as-root OPTIONS... -- COMMAND...
//
//   --ids UID:GID             see `user_map.h`
//   --layer FOLDER            the others fill `struct container`
//   --changes FOLDER
//   --mount TYPE SOURCE PATH
//   --size BYTES              of each folder in memory
//   --beside PID
//   --recorded                the supervisor waits for a FUSE device
//   --host-is-root
//
// `as-root` confines nothing. It runs our own code with the right to own, read and remove a layer's files.
#include <dirent.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../common/fd.h"
#include "container.h"
#include "user_map.h"

#define SHARED_NAMESPACES (CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS)
#define READ_ONLY_LAUNCHER STAGE "/launcher"
#define LAST_PID "/proc/sys/kernel/ns_last_pid"

const struct container* container;

// Returns the arguments after "--".
static char** parse(char** args) {
  static struct container parsed = {.size = "50%"};
  size_t count = 0;
  while (args[count] != NULL) count++;
  parsed.layers = calloc(count, sizeof *parsed.layers);
  parsed.mounts = calloc(count, sizeof *parsed.mounts);
  container = &parsed;
  for (char** end = args + count; parsed.layers != NULL && parsed.mounts != NULL && args < end;) {
    const char* name = *args++;
    if (strcmp(name, "--") == 0) return args;
    if (strcmp(name, "--recorded") == 0)
      parsed.is_recorded = true;
    else if (strcmp(name, "--host-is-root") == 0)
      parsed.host_is_root = true;
    else if (end - args < 2)
      break;
    else if (strcmp(name, "--ids") == 0)
      parsed.ids = *args++;
    else if (strcmp(name, "--layer") == 0)
      parsed.layers[parsed.layer_count++] = *args++;
    else if (strcmp(name, "--changes") == 0)
      parsed.changes = *args++;
    else if (strcmp(name, "--size") == 0)
      parsed.size = *args++;
    else if (strcmp(name, "--beside") == 0)
      parsed.beside = atoi(*args++);
    else if (strcmp(name, "--mount") != 0 || end - args < 4)
      break;
    else
      parsed.mounts[parsed.mount_count++] = (struct mount){args[0][0], args[1], args[2]}, args += 3;
  }
  errno = EINVAL;
  die(EXIT_NO_SANDBOX, "cannot read the container's options");
}

static void enter_as_root(int namespaces) {
  umask(022);
  if (!user_map_enter(container->ids, namespaces)) die(EXIT_NO_SANDBOX, "cannot enter a user namespace");
  if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
    die(EXIT_NO_SANDBOX, "cannot enter a user namespace");
}

static void name_machine(void) {
  SCOPED_FD any = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
  if (ioctl(any, SIOCSIFFLAGS, &loopback) < 0 || sethostname("sandbox", strlen("sandbox")) < 0)
    die(EXIT_NO_SANDBOX, "cannot set up the loopback");
  // Docker lets every user bind a low port, and images count on that.
  write_setting(AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
}

int contain_main(char** args) {
  parse(args);
  if (container->beside > 0) {
    SCOPED_FD holder = syscall(SYS_pidfd_open, container->beside, 0);
    if (setns(holder, CLONE_NEWUSER | CLONE_NEWPID | SHARED_NAMESPACES) < 0)
      die(EXIT_NO_SANDBOX, "cannot join the container");
    umask(022);
  } else {
    enter_as_root(SHARED_NAMESPACES);
    name_machine();
    container_mount_layers(true);
    if (unshare(CLONE_NEWPID) < 0) die(EXIT_NO_SANDBOX, "cannot enter a pid namespace");
  }
  // A script that starts with #!/proc/self/exe gets hold of this program, which must then be read-only.
  args[-1] = "contained";
  execv(READ_ONLY_LAUNCHER, args - 2);
  die(EXIT_NO_SANDBOX, "cannot start " READ_ONLY_LAUNCHER);
}

// Returns in the child. The parent reaps orphans until that child has ended, and then exits.
static void go_on_in_child(void) {
  pid_t child = fork();
  if (child < 0) die(EXIT_NO_SANDBOX, "cannot fork");
  if (child == 0) return;
  close_descriptors_from(SUPERVISOR_FD);
  for (pid_t ended = 0; ended != child && (ended >= 0 || errno == EINTR);) ended = wait(NULL);
  _exit(0);
}

// What an earlier sandbox beside the container has left could reach this one's mounts.
static void kill_leftovers(void) {
  struct stat ours, theirs;
  for (bool found = stat("/proc/self/ns/pid", &ours) == 0; found;) {
    found = false;
    DIR* processes = opendir("/proc");
    if (processes == NULL) die(EXIT_NO_SANDBOX, "cannot list the container's processes");
    for (struct dirent* entry; (entry = readdir(processes)) != NULL;) {
      char path[32];
      pid_t pid = atoi(entry->d_name);
      snprintf(path, sizeof path, "/proc/%d/ns/pid", pid);
      if (pid > 1 && pid != getpid() && stat(path, &theirs) == 0 && theirs.st_ino == ours.st_ino)
        found |= kill(pid, SIGKILL) == 0;
    }
    closedir(processes);
  }
}

int contained_main(char** args) {
  char** for_serve = parse(args);
  go_on_in_child();
  if (container->beside == 0) {
    // From here on both namespaces count alike, so that a pid file means the same beside the container.
    write_setting(AT_FDCWD, LAST_PID, "98");
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || unshare(CLONE_NEWPID) < 0)
      die(EXIT_NO_SANDBOX, "cannot enter a pid namespace");
    go_on_in_child();
    write_setting(AT_FDCWD, LAST_PID, "99");
  }
  container_enter_root();
  if (container->beside > 0) kill_leftovers();
  return serve_main(for_serve);
}

int as_root_main(char** args) {
  char** command = parse(args);
  enter_as_root(CLONE_NEWNS);
  if (container->layer_count > 0 || container->changes != NULL) container_mount_layers(false);
  execvp(command[0], command);
  die(EXIT_NO_SANDBOX, "cannot start %s", command[0]);
}
