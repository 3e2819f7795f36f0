// Under `FENV_ACCESS`, each operation sees the rounding mode of its moment, and raises its exceptions there.
#include <fenv.h>
#include <math.h>
#include <stdio.h>

#pragma STDC FENV_ACCESS ON

typedef float Two __attribute__((vector_size(8)));

static void flags(const char *name) {
    printf("%s: %x\n", name, fetestexcept(FE_ALL_EXCEPT));
    feclearexcept(FE_ALL_EXCEPT);
}

int main(int count, char **arguments) {
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    double one = count, results[4][6];
    for (int mode = 0; mode < 4; mode++) {
        fesetround(modes[mode]);
        double row[] = {one / 3, -1.0 / 10, (float)(one / 7), (float)(count + 16777216), rint(one / 2), one / 3.0L};
        fesetround(FE_TONEAREST);
        for (int column = 0; column < 6; column++) results[mode][column] = row[column];
    }
    for (int cell = 0; cell < 24; cell++) printf("%a\n", results[cell / 6][cell % 6]);

    feclearexcept(FE_ALL_EXCEPT);
    (void)(one / 0);
    flags("unused division");
    volatile Two quotient = (Two){count, 4} / (Two){2, count};
    flags("short vector");
    volatile double nan = NAN;
    volatile int answer = nan == one;
    flags("quiet comparison");
    answer = nan < one;
    flags("signalling comparison");
    answer = one < 2;
    flags("ordinary comparison");
    volatile double whole = __builtin_floor(one / 2) + __builtin_ceil(one / 2) + __builtin_trunc(one / 2);
    flags("rounding to a whole number");
    volatile unsigned long converted = nan;
    flags("unsigned conversion of a NaN");
}
