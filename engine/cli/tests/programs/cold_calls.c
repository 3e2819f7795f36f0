// A loop that is optimised before it first takes its slow paths, with every register full across them.
#include <stdio.h>

static volatile int turns = 20000;

__attribute__((noinline)) static double clobber(long n, double x, float y) {
  char text[64];
  return snprintf(text, sizeof text, "%ld %f %f", n, x, y) * x;
}

struct pair { long first, second; };
__attribute__((noinline)) static struct pair swap(long a, long b) { return (struct pair){b + clobber(a, 1, 2), a}; }

int main(void) {
  unsigned long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, j = 9, k = 10, l = 11;
  double p = 1, q = 2, r = 3, s = 4;
  for (int i = 0; i < turns; i++) {
    a += b ^ i, b += c, c ^= d + 1, d += e, e ^= f + 3, f += g, g ^= h + 5, h += j, j ^= k + 7, k += l, l ^= a;
    p = q / 2 + 1, q = r / 4 + 2, r = s / 8 + 3, s = p / 2 + i % 3;
    if (__builtin_expect(i > 15000 && i % 1000 == 1, 0)) q += clobber(a % 100, r, s);
    if (__builtin_expect(i == 17000, 0)) c += swap(d % 100, e % 100).first;
    if (__builtin_expect(i == 19000, 0)) printf("%lu %f\n", g, p);
  }
  printf("%lu %f\n", a + b + c + d + e + f + g + h + j + k + l, p + q + r + s);
}
