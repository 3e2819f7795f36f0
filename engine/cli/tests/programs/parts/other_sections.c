#include "sections.h"

static int negate(int x) { return -x; }
static int count(int x) { return x + (__stop_commands - __start_commands); }

static COMMAND negating = {"negate", negate};
COMMAND counting = {"count", count};
__attribute__((weak)) COMMAND doubling = {"overridden", negate};

__attribute__((section("primes"), used)) static const short seven = 7;
