// Integers of odd widths, up to thousands of bits, checked against identities and against ordinary integers.
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

static volatile int one = 1;

static void narrow(void) {
    for (int a = -64; a < 64; a += one) {
        for (int b = -63; b < 64; b += 3) {
            _BitInt(7) x = a, y = b;
            unsigned _BitInt(7) u = a, v = b;
            CHECK((unsigned _BitInt(7))(u * v) == (a * b & 127));
            CHECK((x < y) == (a < b) && (u < v) == ((a & 127) < (b & 127)));
            CHECK(b == 0 || (x / y == a / b && x % y == a % b && u / v == (a & 127) / (b & 127)));
        }
    }
    _BitInt(100) big = (_BitInt(100))one << 98;
    CHECK(-big / 3 * 3 + -big % 3 == -big && (double)-big == -0x1p98 && (_BitInt(100))(0x1p98 * one) == big);
}

#if __BITINT_MAXWIDTH__ >= 1000
typedef unsigned _BitInt(1000) Wide;

static void wide(void) {
    Wide factorial = one;
    for (int n = 2; n <= 150; n++)
        factorial *= n;
    CHECK((double)factorial == 5.713383956445855e262);
    CHECK(__builtin_ctzg(factorial) == 146 && __builtin_clzg(factorial) == 127);

    // Two phis that feed each other.
    Wide previous = 0, current = one;
    for (int n = 1; n < 1000; n++) {
        Wide next = previous + current;
        previous = current;
        current = next;
    }
    CHECK(current % 1000000000 == 849228875);
    CHECK(factorial / current * current + factorial % current == factorial && factorial % current < current);

    for (int n = 150; n > 3; n--)
        factorial /= n;
    CHECK(factorial == 6);
    CHECK(-(_BitInt(1000))current >> 999 * one == -1 && (Wide)(0x1p999 * one) >> 999 == 1);
}
#else
static void wide(void) {}
#endif

int main(void) {
    narrow();
    wide();
    puts("ok");
}
