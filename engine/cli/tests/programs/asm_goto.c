// The common forms of `asm goto` need no outside compiler.

#include <stdio.h>

// Gives 1 if the assembly jumps to `yes`, 2 for `other`, and otherwise 0.
#define JUMPS(name, text, ...)                         \
    static int name(long a, int b) {                   \
        asm goto(text : : __VA_ARGS__ : "cc", "memory" : yes, other); \
        return 0;                                      \
    yes:                                               \
        return 1;                                      \
    other:                                             \
        return 2;                                      \
    }

JUMPS(never, "", "r"(a))
#ifdef __x86_64__
JUMPS(always, "nop; jmp %l[other]", "r"(a))
JUMPS(zero, "test %0, %0; jz %l[yes]; js %l[other]", "r"(a))
JUMPS(ordered, "cmp %1, %0; jl %l[yes]; ja %l[other]", "r"(a), "r"((long)b))
JUMPS(constant, "cmpq %1, %0; je %l[yes]; cmpl $3, %2; jge %l[other]", "m"(a), "i"(-1), "r"(b))
JUMPS(bit, "btl %1, %0; jc %l[yes]", "r"(b), "r"((int)a))
JUMPS(last, "lock; decl %0; jz %l[yes]; js %l[other]", "m"(b))
#else
JUMPS(always, "nop; b %l[other]", "r"(a))
JUMPS(zero, "cbz %0, %l[yes]; tbnz %0, #63, %l[other]", "r"(a))
JUMPS(ordered, "cmp %0, %1; b.lt %l[yes]; b.hi %l[other]", "r"(a), "r"((long)b))
JUMPS(constant, "cmp %0, %1; beq %l[yes]; cmp %w2, #3; b.pl %l[other]", "r"(a), "i"(1), "r"(b))
JUMPS(bit, "tbz %w0, %1, %l[yes]", "r"(b), "i"(1))
JUMPS(last, "cbnz %w0, %l[yes]", "r"(b))
#endif

static long with_output(long given) {
    long copy;
#ifdef __x86_64__
    asm goto("mov %1, %0; test %1, %1; jnz %l[other]" : "=r"(copy) : "r"(given) : "cc" : other);
#else
    asm goto("mov %0, %1; cbnz %1, %l[other]" : "=r"(copy) : "r"(given) : : other);
#endif
    return copy + 100;
other:
    return copy;
}

int main(void) {
    int (*all[])(long, int) = {never, always, zero, ordered, constant, bit, last};
    for (int which = 0; which < 7; which++, puts(""))
        for (long a = -2; a < 3; a++)
            for (int b = -1; b < 5; b++)
                printf("%d", all[which](a, b));
    printf("%ld %ld\n", with_output(0), with_output(7));
}
