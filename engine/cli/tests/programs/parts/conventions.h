// For one calling convention: a callee that uses many registers, and a caller that keeps many values across it.
#include <stdio.h>

#define DECLARE(name, convention)                                                                    \
    __attribute__((convention, noinline)) long name(long a, double b, long c, long d, long e, long f, \
                                                    long g, long h, long i, long j);                  \
    __attribute__((noinline)) void call_##name(typeof(name) *callee)

#define DEFINE(name, convention)                                                                                \
    DECLARE(name, convention);                                                                                  \
    long name(long a, double b, long c, long d, long e, long f, long g, long h, long i, long j) {               \
        return printf(#name " %ld %g %ld %ld %ld %ld %ld %ld %ld %ld\n", a, b, c, d, e, f, g, h, i, j);         \
    }                                                                                                           \
    void call_##name(typeof(name) *callee) {                                                                    \
        static volatile long n[] = {11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22};                            \
        static volatile double x[] = {0.5, 1.5, 2.5, 3.5};                                                      \
        long a = n[0], b = n[1], c = n[2], d = n[3], e = n[4], f = n[5], g = n[6], h = n[7], i = n[8];          \
        long j = n[9], k = n[10], l = n[11];                                                                    \
        double p = x[0], q = x[1], r = x[2], s = x[3];                                                          \
        long result = callee(1, 2, 3, 4, 5, 6, 7, 8, 9, 10);                                                    \
        printf("%ld: %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld", result, a, b, c, d, e, f, g, h, i, j, k, l); \
        printf(" %g %g %g %g\n", p, q, r, s);                                                                   \
    }
