// Functions that only an assembler can compile, sharing local functions and variables with others that need none.

#include <cstdio>
#include <stdexcept>

#ifdef __x86_64__
#define ADD(to, from) asm("1: add %1, %0" : "+r"(to) : "r"(from))
#define IF_ZERO(value, label) asm goto("1: test %0, %0; jz %l1" : : "r"(value) : "cc" : label)
asm(".globl exported; exported: lea 1(%rdi), %rax; ret\n"
    "unexported: incq total(%rip); jmp twice");
#else
#define ADD(to, from) asm("1: add %0, %0, %1" : "+r"(to) : "r"(from))
#define IF_ZERO(value, label) asm goto("1: cbz %0, %l1" : : "r"(value) : : label)
asm(".globl exported; exported: add x0, x0, 1; ret\n"
    "unexported: adrp x1, total; ldr x2, [x1, :lo12:total]; add x2, x2, 1; str x2, [x1, :lo12:total]; b twice");
#endif

extern "C" long exported(long), unexported(long);

__attribute__((used)) static long total asm("total");
static long history[4];
static thread_local long depth;
static struct Start {
    Start() { std::printf("starts once, at %ld\n", total++); }
} start;

__attribute__((used, noinline)) static long twice(long) asm("twice");
static long twice(long x) { return 2 * x + total++; }

__attribute__((noinline)) static bool is_zero(long x) {
    IF_ZERO(x, zero);
    return false;
zero:
    return true;
}

__attribute__((noinline)) static void *step(long which) {
    static void *const labels[] = {&&even, &&odd};
    ADD(total, which);
    switch (which) {
    case 0: history[3] = twice(3); break;
    case 1: history[2] += ++depth; break;
    case 2: std::puts("two"); break;
    case 3: history[1] = total; break;
    case 4: throw std::runtime_error("four");
    }
    goto *labels[which & 1];
even:
    return (void *)twice;
odd:
    return (void *)step;
}

int main() {
    for (long which = 0; which < 6; which++) {
        try {
            depth += 10;
            void *function = step(which);
            std::printf("%d %d %d\n", is_zero(which), function == (void *)twice, function == (void *)step);
        } catch (const std::exception &error) {
            std::puts(error.what());
        }
    }
    long results[] = {exported(1), unexported(5)};
    std::printf("%ld %ld %ld %ld %ld %ld %ld\n", results[0], results[1], total, history[1], history[2], history[3], depth);
}
