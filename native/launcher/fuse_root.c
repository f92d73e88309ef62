#include "fuse_root.h"

#include <linux/fuse.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "../common/fd.h"
#include "launcher.h"
#include "recorder.h"

#define FOREVER UINT32_MAX
#define BLOCK_SIZE 4096

// A node's id is its index. The first is unused, since FUSE gives the root the id 1.
struct node {
  enum node_type type;
  size_t parent;
  const char* path;
  const char* text;
};

static struct node* nodes;
static size_t node_count;
static atomic_bool is_recording;

static size_t append(struct node node) {
  nodes = realloc(nodes, (node_count + 1) * sizeof node);
  if (nodes == NULL || node.path == NULL) die(EXIT_NO_SANDBOX, "cannot add a node");
  nodes[node_count] = node;
  return node_count++;
}

static size_t find_child(size_t parent, const char* name, size_t length) {
  for (size_t id = FUSE_ROOT_ID + 1; id < node_count; id++) {
    const char* own = basename(nodes[id].path);
    if (nodes[id].parent == parent && strncmp(own, name, length) == 0 && own[length] == '\0') return id;
  }
  return 0;
}

bool fuse_root_add(enum node_type type, const char* path, const char* text) {
  if (path[0] != '/' || type == 0 || strchr("dflm", type) == NULL) return false;
  while (node_count <= FUSE_ROOT_ID) append((struct node){NODE_FOLDER, FUSE_ROOT_ID, "", ""});
  size_t id = FUSE_ROOT_ID;
  for (const char *name = path, *end; *(name += strspn(name, "/")) != '\0'; name = end) {
    end = strchrnul(name, '/');
    size_t child = find_child(id, name, end - name);
    id = child != 0
             ? child
             : append((struct node){*end == '\0' ? type : NODE_FOLDER, id, strndup(path, end - path), text});
  }
  return true;
}

static struct fuse_attr attributes(size_t id) {
  const struct node* node = &nodes[id];
  mode_t mode = node->type == NODE_FOLDER ? S_IFDIR | 0755
                : node->type == NODE_LINK ? S_IFLNK | 0777
                                          : S_IFREG | 0444;
  return (struct fuse_attr){.ino = id,
                            .size = S_ISDIR(mode) ? 0 : strlen(node->text),
                            .mode = mode,
                            .nlink = 1,
                            .uid = geteuid(),
                            .gid = getegid()};
}

struct exchange {
  int device;
  struct fuse_in_header header;
  const struct node* node;
  // The body is zero-padded, so that a name always ends and a short structure can be read.
  union {
    char name[NAME_MAX + 1];
    struct fuse_init_in init;
    struct fuse_read_in read;
  } body;
};

static void reply(const struct exchange* exchange, int error, const void* body, size_t size) {
  struct fuse_out_header header = {
      .len = sizeof header + size, .error = -error, .unique = exchange->header.unique};
  struct iovec parts[] = {{&header, sizeof header}, {(void*)body, size}};
  // The write fails only if the caller has been killed meanwhile.
  if (writev(exchange->device, parts, COUNT(parts)) < 0) return;
}

#define REPLY(exchange, type, ...) reply(exchange, 0, &(struct type){__VA_ARGS__}, sizeof(struct type))

static void fail(const struct exchange* exchange, int error) { reply(exchange, error, NULL, 0); }

static void record(const struct exchange* exchange, const char* path) {
  if (is_recording) audit_lookup(exchange->header.pid, path[0] == '\0' ? "/" : path);
}

// ENOENT is not cached, so every attempt comes here. With EACCES, tools such as git would give up.
static void look_up(const struct exchange* exchange) {
  const char* name = exchange->body.name;
  size_t id = find_child(exchange->header.nodeid, name, strlen(name));
  if (id != 0) {
    REPLY(exchange, fuse_entry_out, .nodeid = id, .entry_valid = FOREVER, .attr_valid = FOREVER,
          .attr = attributes(id));
    return;
  }
  char path[PATH_MAX];
  if (snprintf(path, sizeof path, "%s/%s", exchange->node->path, name) < PATH_MAX) record(exchange, path);
  fail(exchange, ENOENT);
}

static void list(const struct exchange* exchange) {
  if (exchange->body.read.offset == 0) record(exchange, exchange->node->path);
  uint64_t entries[BLOCK_SIZE / sizeof(uint64_t)] = {0};
  size_t used = 0,
         room = exchange->body.read.size < sizeof entries ? exchange->body.read.size : sizeof entries;
  for (uint64_t id = exchange->body.read.offset; id < node_count; id++) {
    if (id <= FUSE_ROOT_ID || nodes[id].parent != exchange->header.nodeid) continue;
    const char* name = basename(nodes[id].path);
    struct fuse_dirent entry = {
        .ino = id, .off = id + 1, .namelen = strlen(name), .type = attributes(id).mode >> 12};
    if (used + FUSE_DIRENT_SIZE(&entry) > room) break;
    memcpy((char*)entries + used, &entry, FUSE_NAME_OFFSET);
    memcpy((char*)entries + used + FUSE_NAME_OFFSET, name, entry.namelen);
    used += FUSE_DIRENT_SIZE(&entry);
  }
  reply(exchange, 0, entries, used);
}

static void read_text(const struct exchange* exchange, uint64_t offset, size_t wanted) {
  size_t size = strlen(exchange->node->text), start = offset < size ? offset : size;
  reply(exchange, 0, exchange->node->text + start, size - start < wanted ? size - start : wanted);
}

static void open_node(const struct exchange* exchange) {
  if (exchange->node->type == NODE_MASKED_FILE) {
    record(exchange, exchange->node->path);
    fail(exchange, EACCES);
  } else {
    REPLY(exchange, fuse_open_out, .open_flags = FOPEN_KEEP_CACHE);
  }
}

void fuse_root_answer(int device, const void* request, size_t size) {
  struct exchange exchange = {.device = device};
  if (size < sizeof exchange.header) return;
  memcpy(&exchange.header, request, sizeof exchange.header);
  size -= sizeof exchange.header;
  memcpy(&exchange.body, (const char*)request + sizeof exchange.header, size < NAME_MAX ? size : NAME_MAX);
  size_t id = exchange.header.nodeid;
  if (id >= node_count) return fail(&exchange, ESTALE);
  exchange.node = &nodes[id];

  switch (exchange.header.opcode) {
    case FUSE_INIT:
      return REPLY(&exchange, fuse_init_out, .major = FUSE_KERNEL_VERSION, .minor = FUSE_KERNEL_MINOR_VERSION,
                   .flags = exchange.body.init.flags &
                            (FUSE_CACHE_SYMLINKS | FUSE_PARALLEL_DIROPS | FUSE_NO_OPENDIR_SUPPORT),
                   .max_write = BLOCK_SIZE);
    case FUSE_LOOKUP:
      return look_up(&exchange);
    case FUSE_GETATTR:
      return REPLY(&exchange, fuse_attr_out, .attr_valid = FOREVER, .attr = attributes(id));
    case FUSE_OPEN:
      return open_node(&exchange);
    case FUSE_READDIR:
      return list(&exchange);
    case FUSE_READ:
      return read_text(&exchange, exchange.body.read.offset, exchange.body.read.size);
    case FUSE_READLINK:
      return read_text(&exchange, 0, PATH_MAX - 1);
    case FUSE_STATFS:
      return REPLY(&exchange, fuse_statfs_out, .st = {.bsize = BLOCK_SIZE, .namelen = NAME_MAX});
    case FUSE_FORGET:
    case FUSE_BATCH_FORGET:
    case FUSE_INTERRUPT:
      return;
    default:
      return fail(&exchange, ENOSYS);
  }
}

static sem_t has_own_descriptors;

// A thread that waits for us cannot die until the device is closed. So the device is in no descriptor table
// but this thread's, and closes when this thread is killed.
static void* serve(void* argument) {
  int device = (intptr_t)argument;
  if (unshare(CLONE_FILES) < 0 || dup2(device, STDIN_FILENO) < 0)
    die(EXIT_NO_SANDBOX, "cannot serve the root");
  close_descriptors_from(STDERR_FILENO + 1);
  sem_post(&has_own_descriptors);
  for (char request[2 * FUSE_MIN_READ_BUFFER];;) {
    ssize_t size = read(STDIN_FILENO, request, sizeof request);
    if (size >= 0) fuse_root_answer(STDIN_FILENO, request, size);
    if (size < 0 && errno != EINTR && errno != ENOENT) return NULL;
  }
}

bool fuse_root_serve(int device) {
  pthread_t thread;
  sem_init(&has_own_descriptors, 0, 0);
  bool started = pthread_create(&thread, NULL, serve, (void*)(intptr_t)device) == 0;
  if (started) TEMP_FAILURE_RETRY(sem_wait(&has_own_descriptors));
  close(device);
  return started;
}

void fuse_root_start_recording(void) { is_recording = true; }
