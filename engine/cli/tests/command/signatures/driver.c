// The start of a generated file, which is built twice: as a native library, and as the program that links with it.
//
// Each case has a callee and a caller on both sides. A value is random bytes that follow from its number, so the sender
// and the receiver agree on it without sharing memory. Its type's mask says which bits are not padding.
#include <float.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef void Mask(void *bytes);

void fill(void *value, size_t size, Mask *mask, unsigned number);
void check(const void *value, size_t size, Mask *mask, unsigned number);
void check_extension(long received, long reloaded, unsigned number);
void run(const char *name, void *callee, void *native_callee, void caller(void *), void native_caller(void *));
int finish(void);

#define SEND(type, name, number) type name; fill(&name, sizeof name, mask_##type, number)
#define RECEIVE(type, name, number) check(&name, sizeof name, mask_##type, number)
#define RECEIVE_NARROW(type, name, number) \
    check_extension(name, *(volatile type *)&name, number); RECEIVE(type, name, number)
#define RUN(n) run("case " #n, callee_##n, native_callee_##n, caller_##n, native_caller_##n)
#define LONG_DOUBLE_BITS (LDBL_MANT_DIG == 64 ? 80 : 128)

#ifndef NATIVE

#define HERE(name) name
#define DEFINE_MASK(type, ...) Mask mask_##type;

#else

#define HERE(name) native_##name
#define DEFINE_MASK(type, ...) \
    void mask_##type(void *bytes) { type v; memset(&v, 0, sizeof v); __VA_ARGS__; memcpy(bytes, &v, sizeof v); }

static unsigned cases, skipped, failed, wrong_value;

// LLVM moves a `__bf16` through a `float` at times, and libgcc 12 has no way back. Both types use the same register.
_Float16 __truncsfbf2(float value) { return ((union { float whole; _Float16 halves[2]; }){value}).halves[1]; }

// Sets the low `bits` in each of `parts` equal parts of a value.
static void set_bits(void *value, size_t size, int parts, int bits) {
    for (int part = 0; part < parts; part++)
        for (int bit = 0; bit < bits; bit++) ((unsigned char *)value)[size / parts * part + bit / 8] |= 1 << bit % 8;
}

void fill(void *value, size_t size, Mask *mask, unsigned number) {
    unsigned long state = number * 0x9e3779b97f4a7c15;
    mask(value);
    for (size_t at = 0; at < size; at++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        ((unsigned char *)value)[at] &= state >> 56;
    }
}

void check(const void *value, size_t size, Mask *mask, unsigned number) {
    unsigned char expected[size + 1], significant[size + 1];
    fill(expected, size, mask, number);
    mask(significant);
    for (size_t at = 0; at < size; at++)
        if ((((const unsigned char *)value)[at] & significant[at]) != expected[at]) wrong_value = number;
}

void check_extension(long received, long reloaded, unsigned number) {
    if (received != reloaded) wrong_value = number;
}

static void attempt(const char *name, const char *how, void caller(void *), void *callee) {
    wrong_value = 0;
    caller(callee);
    if (wrong_value) failed++, printf("%s, %s: value %u is wrong\n", name, how, wrong_value), fflush(stdout);
}

void run(const char *name, void *callee, void *native_callee, void caller(void *), void native_caller(void *)) {
    // clang's callers and callees disagree on a few types, mostly in `va_arg`. Those have no right answer.
    cases++, wrong_value = 0;
    native_caller(native_callee);
    if (wrong_value) return (void)skipped++;
    attempt(name, "calling native code by name", caller, NULL);
    attempt(name, "calling native code through a pointer", caller, native_callee);
    attempt(name, "first called by native code", native_caller, callee);
    attempt(name, "called again by native code", native_caller, callee);
    attempt(name, "calling itself", caller, callee);
}

int finish(void) {
    printf("%u cases, %u skipped, %u wrong calls\n", cases, skipped, failed);
    return failed || skipped > cases / 5;
}

#endif
