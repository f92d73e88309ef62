// A name in the image's /etc/hosts means a server of the container's own, so no proxy must be asked for it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../common/fd.h"
#include "container.h"

#define MAX_BYTES 4096

void container_bypass_proxy(void) {
  if (getenv("no_proxy") == NULL) return;
  char text[MAX_BYTES], direct[2 * MAX_BYTES];
  SCOPED_FD file = open("/etc/hosts", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  ssize_t size = read(file, text, sizeof text - 1);
  text[size < 0 ? 0 : size] = '\0';
  size_t length = snprintf(direct, MAX_BYTES, "%s", getenv("no_proxy"));
  if (length >= MAX_BYTES) return;

  for (char *rest = text, *line; (line = strsep(&rest, "\n")) != NULL;) {
    char* words = strsep(&line, "#");
    if (strncmp(words, "127.", 4) != 0 || strtok(words, " \t") == NULL) continue;
    for (const char* name; (name = strtok(NULL, " \t\r")) != NULL;) {
      // The user may have allowed the host's localhost.
      if (strcmp(name, "localhost") != 0) length += sprintf(direct + length, ",%s", name);
    }
  }
  setenv("no_proxy", direct, 1);
  setenv("NO_PROXY", direct, 1);
}
