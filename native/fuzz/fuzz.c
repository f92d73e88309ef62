// fuzz SEED ROUNDS
//
// Feeds each of the launcher's parsers a valid message with random damage. Build it with the sanitizers.
// Prints, for each parser, how many inputs it accepted and refused.
#include <linux/fuse.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "../common/channel.h"
#include "../common/fd.h"
#include "../common/request.h"
#include "../launcher/descendants.h"
#include "../launcher/fuse_root.h"
#include "../launcher/recorder.h"
#include "../launcher/rlimits.h"

#define MAX_SIZE (2 * PATH_MAX)

static int null_device, root;

struct sample {
  char bytes[MAX_SIZE];
  size_t size;
};

static struct sample sample_of(const void* bytes, size_t size) {
  struct sample sample = {.size = size};
  memcpy(sample.bytes, bytes, size);
  return sample;
}

static void damage(struct sample* sample) {
  static const char telling[] = {0, 1, 2, -1, 127, -128, '/', '.', ' ', ')', '9', '-'};
  for (int left = 1 + random() % 4; left > 0 && sample->size > 0; left--) {
    size_t at = random() % sample->size, length = 1 + random() % (sample->size - at);
    int how = random() % 8;
    if (how < 3) sample->bytes[at] = random();
    if (how >= 3 && how < 6) sample->bytes[at] = telling[random() % sizeof telling];
    if (how == 6) sample->size = at;
    for (int copies = how == 7 ? 1 << random() % 10 : 0; copies > 0 && sample->size + length <= MAX_SIZE;
         copies--) {
      memcpy(sample->bytes + sample->size, sample->bytes + at, length);
      sample->size += length;
    }
  }
}

static bool try_request(char* data, size_t size) {
  struct request request;
  if (!request_parse(data, size, &request)) return false;
  size_t total = strlen(request.cwd);
  for (char* const* word = request.argv; *word != NULL; word++) total += strlen(*word);
  for (char* const* word = request.env; *word != NULL; word++) total += strlen(*word);
  if (total >= size) abort();
  free((void*)request.argv);
  return true;
}

static bool try_fuse_root(char* data, size_t size) {
  fuse_root_answer(null_device, data, size);
  return size >= sizeof(struct fuse_in_header);
}

// `audit_address` only reads the kernel's tables, and connects to nothing.
static bool try_address(char* data, size_t size) {
  struct sockaddr_storage address = {0};
  if (size >= sizeof address) return false;
  memcpy(&address, data, size);
  return audit_address(&(struct caller){getpid(), root}, &address, size) == 0;
}

static bool try_path(char* text, size_t size) {
  (void)size;
  struct resolution lookup;
  bool is_resolved = resolve_in_root(root, 0, text, "/absent", true, &lookup);
  if (is_resolved) events_denied(&(struct denial){"read", lookup.path, false}, text);
  return is_resolved;
}

static bool try_line(char* text, size_t size) {
  (void)size;
  int number;
  uint64_t arguments[6];
  struct lineage lineage;
  struct limits limits;
  return parse_system_call(text, &number, arguments) | parse_lineage(text, &lineage) |
         limits_parse(&limits, text);
}

static struct sample valid_request(void) {
  int pair[2], file;
  char byte;
  size_t count = 1;
  struct request request = {
      .cwd = "/work", .argv = (char*[]){"sh", "-c", "", NULL}, .env = (char*[]){"A=b", NULL}};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) < 0 || request_send(pair[0], &request, pair) < 0 ||
      channel_receive(pair[1], &byte, 1, &file, &count) != 1) {
    abort();
  }
  struct sample sample;
  sample.size = pread(file, sample.bytes, MAX_SIZE, 0);
  return sample;
}

static struct sample valid_fuse(uint32_t opcode, uint64_t node) {
  struct {
    struct fuse_in_header header;
    struct fuse_read_in body;
  } request = {{.opcode = opcode, .nodeid = node}, {.fh = 'a', .size = 4096}};
  return sample_of(&request, sizeof request);
}

#define TEXT(text) sample_of(text, sizeof text)

static void fuzz(const char* name, bool (*parse)(char*, size_t), bool wants_text, struct sample valid,
                 long rounds) {
  long accepted = 0;
  for (long round = 0; round < rounds; round++) {
    struct sample sample = valid;
    damage(&sample);
    // The buffer has no byte to spare, so that the sanitizer sees a read past the end.
    char* exact = calloc(sample.size + wants_text, 1);
    accepted += parse(memcpy(exact, sample.bytes, sample.size), sample.size);
    free(exact);
  }
  printf("%s %ld %ld\n", name, accepted, rounds - accepted);
}

// Runs in a folder with a few links in it, which stands for a sandbox's root.
int main(int count, char** words) {
  if (count != 3) return 2;
  srandom(atoi(words[1]));
  long rounds = atol(words[2]);
  null_device = open("/dev/null", O_WRONLY);
  root = open(".", O_PATH);
  // Events are sent to a socket on standard output, so the counts take another way.
  stdout = fdopen(dup(STDOUT_FILENO), "w");
  dup2(null_device, STDOUT_FILENO);
  fuse_root_add(NODE_FILE, "/a/file", "content");
  fuse_root_add(NODE_LINK, "/link", "a/file");

  fuzz("request", try_request, false, valid_request(), rounds);
  static const uint32_t opcodes[] = {FUSE_LOOKUP, FUSE_READDIR, FUSE_READ, FUSE_READLINK, FUSE_INIT};
  for (size_t i = 0; i < COUNT(opcodes); i++)
    fuzz("fuse_root", try_fuse_root, false, valid_fuse(opcodes[i], 1 + i * 3 / 4), rounds);
  fuzz("path", try_path, true, TEXT("/up/loop/../a/./absent/../up/b"), rounds);
  fuzz("syscall", try_line, true, TEXT("257 0xffffff9c 0x7ffd1 0x0 0x0 0x1 0x2 0x7ffd2 0x7f00"), rounds);
  fuzz("stat", try_line, true, TEXT("12 (a) b) S 11 12 12 0"), rounds);
  fuzz("limit", try_line, true, TEXT("memoryBytes=1048576"), rounds);

  // These get fewer rounds because they read /proc, which is slow.
  struct sockaddr_un local = {AF_UNIX, "/up/socket"};
  struct sockaddr_in6 internet = {.sin6_family = AF_INET6};
  fuzz("unix", try_address, false, sample_of(&local, sizeof local), rounds / 20);
  fuzz("internet", try_address, false, sample_of(&internet, sizeof internet), rounds / 100);
  return 0;
}
