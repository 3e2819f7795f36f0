// `musttail` takes no stack, whatever travels with it. A million frames would not fit.
// native: host_tail_calls.c
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
#define JUMP [[clang::musttail]] return
#define MANY long n, long a, long b, long c, long d, long e, long f, long g, long h, long i, int j, char k
#define FLOATS long n, double a, double b, double c, double d, double e, double f, double g, double h, double i, float j

typedef long Step(long count, long sum, void *next);
typedef struct { long words[5]; } Big;
typedef struct { double x, y; } Point;

Step native_step;
static volatile long rounds = 1000003;

static NOINLINE int is_odd(long n);
static NOINLINE int is_even(long n) { if (!n) return 1; JUMP is_odd(n - 1); }
static NOINLINE int is_odd(long n) { if (!n) return 0; JUMP is_even(n - 1); }

static NOINLINE long step(long count, long sum, void *next) {
    if (!count) return sum;
    JUMP ((Step *)next)(count - 1, sum + 2, step);
}

static long rotate(MANY), (*volatile next_rotate)(MANY) = rotate;
static NOINLINE long rotate(MANY) {
    if (!n) return printf("%ld %ld %ld %ld %ld %ld %ld %ld %ld %d %d\n", a, b, c, d, e, f, g, h, i, j, k);
    JUMP next_rotate(n - 1, b, c, d, e, f, g, h, i, j, k, a);
}

static Point spin(FLOATS), (*volatile next_spin)(FLOATS) = spin;
static NOINLINE Point spin(FLOATS) {
    if (!n) return (Point){a + 10 * h, i + 10 * j};
    JUMP next_spin(n - 1, b, c, d, e, f, g, h, i, j, a);
}

static Big build(MANY), (*volatile next_build)(MANY) = build;
static NOINLINE Big build(MANY) {
    if (!n) return (Big){{a, h, i, j, k}};
    JUMP next_build(n - 1, a + 1, b, c, d, e, f, g, i, h, k, j);
}

static long double halve(long, long double), (*volatile next_halve)(long, long double) = halve;
static NOINLINE long double halve(long n, long double x) {
    if (!n) return x;
    JUMP next_halve(n - 1, n > 3 ? x : x / 2);
}

int main(void) {
    printf("%d %ld\n", is_even(rounds), step(rounds, 0, native_step));
    rotate(rounds, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
    Point point = spin(rounds, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
    Big big = build(rounds, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
    printf("%g %g %Lg\n", point.x, point.y, halve(rounds, 3));
    for (int index = 0; index < 5; index++) printf("%ld\n", big.words[index]);
}
