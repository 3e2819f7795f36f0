// Compiled natively, so that each side resumes, reads and destroys the other's frames.
#include "types.h"

Generator<Wide> native_squares(long count) {
  for (long i = 0; i < count; i++) co_yield {i, i * i};
}

long native_sum(Generator<Wide> numbers) {
  long sum = 0;
  while (numbers.next()) sum += numbers.value().low * numbers.value().high;
  return sum;
}

Task native_double(Task inner) { co_return 2 * co_await inner; }
