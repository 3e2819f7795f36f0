// Variables of one named section lie side by side between its bounds, whichever module they are in.
// with: other_sections.c

#include <stdio.h>
#include <string.h>

#include "parts/sections.h"

static int twice(int x) { return 2 * x; }
COMMAND doubling = {"twice", twice};

__attribute__((section("primes"), used)) static const short small[] = {2, 3, 5};
extern const short __start_primes[] __attribute__((weak)), __stop_primes[] __attribute__((weak));
extern const char __start_absent[] __attribute__((weak));

// The native linker keeps the bytes of a weak definition that has lost.
__attribute__((noinline)) static int run_all(int x) {
    int sum = 0;
    for (struct command *it = __start_commands; it < __stop_commands; it++) {
        if (strcmp(it->name, "overridden") != 0 && strcmp(it->name, "count") != 0) {
            it->calls++;
            sum += it->run(x);
        }
    }
    return sum;
}

__attribute__((noinline)) static int product(void) {
    int result = 1;
    for (const short *prime = __start_primes; prime != __stop_primes; prime++) result *= *prime;
    return result;
}

int main(void) {
    // A member is in use before any bound is.
    doubling.calls = 100;
    int sum = 0;
    for (int i = 0; i < 20; i++) sum += run_all(i);
    printf("%d %ld %d %d\n", sum, doubling.calls, product(), __start_absent == NULL);
}
