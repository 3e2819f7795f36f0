// Functions that are chosen at run time, by a resolver or by the processor's features.
#include <stdio.h>
#include <sys/auxv.h>

static int twice(int x) { return 2 * x; }
static int negate(int x) { return -x; }

#ifdef __x86_64__
static void *resolve(void) {
    __builtin_cpu_init();
    return __builtin_cpu_supports("sse2") ? twice : negate;
}
#else
// The loader hands a resolver the hardware's capabilities, and a flag that says that more of them follow.
static void *resolve(unsigned long capabilities, const unsigned long *more) {
    return capabilities >> 62 & 1 && capabilities & HWCAP_ASIMD && more[1] & HWCAP_ASIMD ? twice : negate;
}
#endif

int chosen(int) __attribute__((ifunc("resolve")));
static int (*volatile stored)(int) = chosen;

#ifdef __x86_64__
__attribute__((target_clones("avx2", "sse4.2", "default")))
#endif
int sum(const int *values, int count) {
    int total = 0;
    for (int index = 0; index < count; index++) total += values[index] * index;
    return total;
}

int main(void) {
    int values[100];
    for (int index = 0; index < 100; index++) values[index] = chosen(index);
    printf("%d %d %d\n", sum(values, 100), stored(4), stored == chosen);
#ifdef __x86_64__
    printf("%d %d ", !!__builtin_cpu_supports("avx2"), !!__builtin_cpu_supports("vpclmulqdq"));
    printf("%d %d\n", !!__builtin_cpu_is("intel"), !!__builtin_cpu_is("amd"));
#endif
}
