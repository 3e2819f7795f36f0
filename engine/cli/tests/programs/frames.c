// Frame and return addresses at any depth, the stack pointer and the thread pointer.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#pragma clang diagnostic ignored "-Wframe-address"

#ifdef __x86_64__
register uintptr_t stack_pointer __asm__("rsp");
#else
register uintptr_t stack_pointer __asm__("sp");
#endif

static void *volatile outer_frame, *volatile outer_return;
static volatile int depth;

__attribute__((noinline)) static void inner(void) {
    __builtin_unwind_init();
    CHECK(__builtin_frame_address(1) == outer_frame && __builtin_return_address(1) == outer_return);
    uintptr_t own = (uintptr_t)__builtin_frame_address(0);
    CHECK(own - stack_pointer < 4096 && stack_pointer % 16 == 0);
    CHECK((uintptr_t)__builtin_dwarf_cfa() - own <= 16);
}

__attribute__((noinline)) static void outer(void) {
    outer_frame = __builtin_frame_address(0);
    outer_return = __builtin_return_address(0);
    inner();
    depth++;
}

int main(void) {
    outer();
    CHECK(__builtin_thread_pointer() != NULL);
    unsigned long long start = __builtin_readcyclecounter();
    CHECK(__builtin_readcyclecounter() >= start);
    puts("ok");
}
