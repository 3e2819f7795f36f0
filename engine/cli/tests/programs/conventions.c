// Calling conventions other than C's. Those that keep more registers do so for native callers too, from the first call.
// native: host_conventions.c
#include "parts/conventions.h"

DECLARE(native_most, preserve_most);
DECLARE(native_all, preserve_all);
DEFINE(most, preserve_most)
DEFINE(all, preserve_all)
DEFINE(none, preserve_none)

static __attribute__((noinline)) long with_chain(long a) { return a + 1; }

int main(void) {
    for (int round = 0; round < 2; round++) {
        call_native_most(most), call_most(native_most), call_most(most);
        call_native_all(all), call_all(native_all), call_all(all);
        call_none(none);
    }
    long (*volatile callee)(long) = with_chain;
    printf("%ld\n", __builtin_call_with_static_chain(callee(4), &callee));
}
