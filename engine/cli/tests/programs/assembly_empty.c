// Empty assembly keeps the values of its operands, whatever their types and places.
#include <fenv.h>
#include <stdio.h>

typedef int Four __attribute__((vector_size(16)));
#ifdef __x86_64__
#define VECTOR "x"
#else
#define VECTOR "w"
#endif

// It also holds arithmetic in its place, where the rounding mode and the exception flags are those that were meant.
__attribute__((noinline)) static void pinned(double zero) {
    double one = 1;
    fesetround(FE_UPWARD);
    asm volatile("" : "+" VECTOR(one));
    double third = one / 3;
    asm volatile("" : "+" VECTOR(third));
    fesetround(FE_TONEAREST);

    feclearexcept(FE_ALL_EXCEPT);
    asm volatile("" : : VECTOR(1 / zero));
    printf("%a %x\n", third, fetestexcept(FE_DIVBYZERO));
}

int main(int count, char **arguments) {
    struct { short first, second; } pair = {1, 2};
    long wide = 0x1234567890 + count;
    double number = 2.5;
    Four four = {1, 2, 3, count};
    int copy, other;
    char *text = "text";

    asm volatile("" : "+r"(wide), "+m"(pair), "+" VECTOR(number), "+" VECTOR(four) : : "memory");
    asm("" : "=r"(copy), "=r"(other) : "1"(count), "0"(7));
    asm("" : "+g"(text));
    asm volatile("" : "+r,m"(count) : : "memory");
    asm volatile("/* %0 %1 */" : : "i"(3), "m"(pair));
    asm("" : "=g"(pair.first) : "0"((short)wide));
    printf("%lx %d %d %g %d %d %d %s %d\n", wide, pair.first, pair.second, number, four[3], copy, other, text, count);
    for (int round = 0; round < 4; round++) pinned(count - 1);
}
