// The forms in which programs ask the processor about itself, set its modes and use the x87.
// only: x86_64
#include <cpuid.h>
#include <fpu_control.h>
#include <stdint.h>
#include <stdio.h>

enum { KNOWN = bit_BMI | bit_AVX2 | bit_BMI2 | bit_ADX | bit_SHA };

static void identity(void) {
    unsigned a, b, c, d;
    __cpuid(0, a, b, c, d);
    printf("%x %x %x %x\n", a, b, c, d);
    __cpuid_count(7, 0, a, b, c, d);
    printf("%x\n", b & KNOWN);
    asm("CPUID" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(0x80000002));
    printf("%x %x %x %x\n", a, b, c, d);
    asm("movl %%ebx, %%esi; xorl %%ecx, %%ecx; cpuid; xchgl %%ebx, %%esi" : "=a"(a), "=S"(b), "=c"(c), "=d"(d) : "0"(7));
    printf("%x\n", b & KNOWN);
    asm("pushq %%rbx; cpuid; movq %%rbx, %%rax; popq %%rbx" : "=a"(b), "=c"(c) : "a"(7), "c"(0) : "rdx");
    printf("%x\n", b & KNOWN);
#define KEEPING_EBX ".ifnc %%ebx, %1; mov %%ebx, %1; .endif; cpuid; .ifc %%ebx, %1; nop; .else; xchg %%ebx, %1; .endif"
    asm(KEEPING_EBX : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(7), "c"(0));
    printf("%x\n", b & KNOWN);
    asm(KEEPING_EBX : "=a"(a), "=D"(b), "=c"(c), "=d"(d) : "a"(7), "c"(0));
    printf("%x\n", b & KNOWN);
    __cpuid(1, a, b, c, d);
    if (c & bit_OSXSAVE) {
        asm("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
        asm(".byte 0x0f, 0x01, 0xd0 # xgetbv; for old assemblers" : "=a"(b) : "c"(0) : "edx");
        printf("%x %x\n", a & 7, b & 7);
    }
}

static void time_stamps(void) {
    uint32_t low, high;
    uint64_t wide_low, wide_high, only_low;
    asm volatile("lfence\n\trdtsc" : "=a"(low), "=d"(high));
    asm volatile("rdtsc" : "=A"(only_low) : : "rdx");
    asm volatile("rdtscp" : "=a"(wide_low), "=d"(wide_high) : : "rcx");
    uint64_t elapsed = (wide_high << 32 | wide_low) - ((uint64_t)high << 32 | low);
    printf("%d %d\n", elapsed < 1ull << 40, (uint32_t)(only_low - low) <= elapsed);
}

static void hints(int *at) {
    asm volatile("nop; pause; rep; nop\n rep nop\n .p2align 4" ::: "memory");
    asm volatile("mfence; sfence; lock; addl $0, -4(%%rsp)" ::: "memory");
    asm volatile("clflush %0; prefetcht0 (%1); clflush (%1)" : "+m"(*at) : "r"(at));
}

static void rounding(void) {
    static volatile long double long_three = 3;
    static volatile double three = 3;
    fpu_control_t control, upward;
    _FPU_GETCW(control);
    upward = control | _FPU_RC_UP;
    _FPU_SETCW(upward);
    volatile long double long_third = 100 / long_three;
    _FPU_SETCW(control);

    unsigned status, changed;
    asm volatile("stmxcsr %0" : "=m"(status));
    changed = status | 0x4000;
    asm volatile("ldmxcsr %0" : : "m"(changed));
    volatile double third = 1 / three;
    asm volatile("ldmxcsr %0" : : "m"(status));

    uint16_t flags;
    asm volatile("fnclex; fnstsw %0" : "=a"(flags));
    printf("%x %La %a %x\n", control, long_third, third, flags & 0x3f);
}

static void x87(long double x, long double y) {
    long double angle, root, fraction, exponent;
    double scaled;
    asm("fpatan" : "=t"(angle) : "0"(x), "u"(y) : "st(1)");
    asm("fabs\n\tfsqrt" : "=t"(root) : "0"(y));
    asm("fxtract" : "=t"(fraction), "=u"(exponent) : "0"(y));
    asm("fscale" : "=t"(scaled) : "0"((double)y), "u"((double)x));
    printf("%La %La %La %La %a\n", angle, root, fraction, exponent, scaled);
    asm("fldln2; fxch; fyl2x" : "=t"(root) : "0"(x) : "st(1)");
    printf("%La\n", root);
}

#define CHOOSE(move)                                                                     \
    do {                                                                                 \
        const char *text = "n";                                                          \
        int number = 0;                                                                  \
        asm("cmp %2, %1; " move " %3, %0" : "+r"(text) : "r"(a), "r"(b), "r"("y"));      \
        asm("cmpq %2, %1; " move "l %3, %0" : "+r"(number) : "r"(1L * a), "r"(1L * b), "r"(1)); \
        printf("%s%d ", text, number);                                                   \
    } while (0)

static void conditional_moves(int a, int b) {
    CHOOSE("cmove"); CHOOSE("cmovne"); CHOOSE("cmova"); CHOOSE("cmovae"); CHOOSE("cmovb");
    CHOOSE("cmovbe"); CHOOSE("cmovg"); CHOOSE("cmovge"); CHOOSE("cmovl"); CHOOSE("cmovle");
    puts("");
}

// An immediate is as wide as its instruction, and a write of 16 bits keeps the others.
static void widths(long minus_one) {
    long moved, narrow, chosen = 0, status = minus_one;
    asm("movq %2, %0; movl %3, %k1" : "=r"(moved), "=r"(narrow) : "i"(-2), "n"((char)-3));
    asm("cmpq %2, %1; cmove %3, %0" : "+r"(chosen) : "r"(minus_one), "ri"(-1), "r"(7L));
    asm volatile("fnstsw %%ax" : "+a"(status));
    printf("%lx %lx %lx %lx\n", moved, narrow, chosen, status >> 16);
}

int main(int count, char **arguments) {
    identity();
    time_stamps();
    hints(&count);
    rounding();
    widths(-count);
    for (int a = -1; a < 3; a++) conditional_moves(a, count);
    x87(count + 2, -7.25);
    uint64_t swapped = 0x0102030405060708;
    asm("bswapq %0" : "+r"(swapped));
    asm("bswap %k0" : "+r"(swapped));
    printf("%lx\n", swapped);
    uint64_t low, high, quotient, remainder;
    asm("mulq %3" : "=a"(low), "=d"(high) : "0"(swapped << 30), "r"(swapped << 31));
    asm("divq %4" : "=a"(quotient), "=d"(remainder) : "0"(low), "1"(high), "r"(UINT64_MAX - count));
    printf("%lx %lx %lx %lx\n", low, high, quotient, remainder);
}
