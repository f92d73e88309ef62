// probe
//
// Prints what this machine allows, as JSON. It tries each thing, since containers and security modules decide
// too.
#include <stdio.h>

#include "filter.h"
#include "fuse_root.h"
#include "launcher.h"
#include "rules.h"

static const char* json(bool value) { return value ? "true" : "false"; }

int probe_main(void) {
  int landlock = landlock_available();
  bool fuse = fuse_root_mount(0) >= 0;
  // A process tree can have one seccomp listener, and some hosts already hold it.
  bool listener = filter_install(RECORD_ADDRESSES) >= 0;
  printf("{\"landlock\":%d,\"fuse\":%s,\"listener\":%s}\n", landlock, json(fuse), json(listener));
  return 0;
}
