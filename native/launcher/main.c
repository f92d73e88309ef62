#include <stdio.h>
#include <string.h>

#include "launcher.h"

int main(int argc, char** argv) {
  const char* role = argc > 1 ? argv[1] : "";
  if (strcmp(role, "supervise") == 0) return supervise_main(argv + 2);
  if (strcmp(role, "serve") == 0) return serve_main(argv + 2);
  if (strcmp(role, "run") == 0) return run_main(argv + 2);
  if (strcmp(role, "isolate") == 0) return isolate_main(argv + 2);
  if (strcmp(role, "keep") == 0) return keep_main(argv + 2);
  if (strcmp(role, "contain") == 0) return contain_main(argv + 2);
  if (strcmp(role, "contained") == 0) return contained_main(argv + 2);
  if (strcmp(role, "as-root") == 0) return as_root_main(argv + 2);
  if (strcmp(role, "probe") == 0) return probe_main();
  fputs("This program is started by eval-guard, not by hand.\n", stderr);
  return EXIT_NO_SANDBOX;
}
