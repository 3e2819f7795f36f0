// `_Float16` and `long double`: conversions round once, and arithmetic follows the rounding mode.
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

static volatile long double one = 1, three = 3;
static volatile double half = 0.5;

static void short_floats(void) {
    // Just above a tie, by less than `float`, and then `double`, can tell.
    CHECK((_Float16)(half + 0x1p-12 + 0x1p-40) == 0.5f + 0x1p-11f);
    CHECK((_Float16)(one + 0x1p-11L + 0x1p-60L) == 1 + 0x1p-10f);
    CHECK((_Float16)(one + 0x1p-11L) == 1);
    CHECK((_Float16)(half * 0x1p-24) == 0 && (_Float16)(half * 0x1.1p-24) == 0x1p-24f);
    CHECK((_Float16)(one * 65519) == 65504 && isinf((float)(_Float16)(one * 65520)));
}

static void long_doubles(void) {
    CHECK(one + LDBL_EPSILON > one && one + LDBL_EPSILON / 2 == one);
    CHECK((unsigned long)(one * 0x1p63L + three) == 0x8000000000000003 && (long)(-three / 2) == -1);
    CHECK(fmodl(one * 10, three) == 1 && fminl(NAN, three) == 3 && copysignl(three, -one) == -3);
    CHECK(fpclassify(one * LDBL_MIN / 2) == FP_SUBNORMAL && isnan(sqrtl(-one)));
}

static void rounding_modes(void) {
    volatile long double third[2];
    volatile double rounded[2];
    for (int up = 0; up < 2; up++) {
        fesetround(up ? FE_UPWARD : FE_DOWNWARD);
        third[up] = one / three;
        rounded[up] = rint(half);
        CHECK(FLT_ROUNDS == (up ? 2 : 3));
    }
    fesetround(FE_TONEAREST);
    CHECK(nextafterl(third[0], 1) == third[1] && rounded[0] == 0 && rounded[1] == 1);
}

int main(void) {
    short_floats();
    long_doubles();
    rounding_modes();
    puts("ok");
}
