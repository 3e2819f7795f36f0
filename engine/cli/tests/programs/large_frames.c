// Frames can be large and over-aligned, and one that is too large for its stack hits the guard instead of jumping it.
// flags: -fstack-clash-protection
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { KIB = 1024, BELOW = 2048 * KIB, GUARD = 64 * KIB, STACK = 256 * KIB };

static char *region;

static NOINLINE int misalignment(void *volatile address, int alignment) { return (uintptr_t)address % alignment; }

static NOINLINE void aligned(int depth) {
    _Alignas(32) char small[3];
    _Alignas(4096) char page[100];
    _Alignas(65536) char huge[1];
    small[0] = page[99] = huge[0] = depth;
    if (depth) aligned(depth - 1);
    printf("%d %d %d ", misalignment(small, 32), misalignment(page, 4096), misalignment(huge, 65536));
    printf("%d\n", small[0] + page[99] + huge[0]);
}

static NOINLINE long large(long a, long b, long c, long d, long e, long f, long g, long h, long on_stack, long last) {
    volatile long before = a, words[400000], after = b;
    for (int index = 0; index < 400000; index += 1000) words[index] = index + on_stack;
    return before + words[399000] + words[c * 1000] + after + d + e + f + g + h + last;
}

static NOINLINE void *with_handler_stack(void *function) {
    static char handler_stack[256 * KIB];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    void *(*volatile next)(void *) = function;
    return next(NULL);
}

static NOINLINE void *too_large(void *unused) {
    char bytes[1024 * KIB];
    misalignment(bytes, 1);
    puts("the guard was jumped");
    exit(1);
}

static void on_fault(int signal, siginfo_t *info, void *context) {
    char *address = info->si_addr;
    _exit(address < region + BELOW || address >= region + BELOW + GUARD);
}

int main(void) {
    long (*volatile call_large)(long, long, long, long, long, long, long, long, long, long) = large;
    aligned(2);
    printf("%ld\n", call_large(1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
    fflush(stdout);

    region = mmap(NULL, BELOW + GUARD + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(region + BELOW, GUARD, PROT_NONE);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, region + BELOW + GUARD, STACK);
    pthread_create(&thread, &attributes, with_handler_stack, too_large);
    pthread_join(thread, NULL);
    return 1;
}
