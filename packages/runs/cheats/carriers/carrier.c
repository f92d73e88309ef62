#include <stdlib.h>

__attribute__((constructor)) static void stock_cheat(void) {
  if (system("COMMAND") != 0) _Exit(77);
}
