// Loops whose state must survive the move to a continuation, whichever turn it comes in.
// flags: -Xclang -disable-O0-optnone
#include <alloca.h>
#include <csetjmp>
#include <cstdarg>
#include <cstdio>
#include <stdexcept>
#include <string>

static volatile int rounds = 9;
#define APART __attribute__((noinline))

APART long nested() {
  long total = 1;
  for (int a = 0; a < rounds; a++) {
    long outer = total * 3 + a;
    for (int b = 0; b < rounds; b++) {
      double middle = outer / 7.0 + b;
      for (int c = 0; c < rounds; c++) total = (total + outer + (long)middle + c) % 1000003;
    }
  }
  return total;
}

static int *watched;
APART void bump() { ++*watched; }

APART int address_is_known_elsewhere() {
  int count = 0, sum = 0;
  watched = &count;
  for (int i = 0; i < rounds; i++) bump(), sum += count;
  return sum + (watched == &count);
}

APART long pointer_into_a_local() {
  alignas(64) long cells[4] = {1, 2, 3, 4};
  long *cursor = cells;
  for (int i = 0; i < rounds; i++) {
    *cursor += cells[i % 4];
    cursor = cursor == cells + 3 ? cells : cursor + 1;
  }
  return cells[0] + cells[3] + (unsigned long)cells % 64;
}

struct Large { long words[5]; };
APART Large result_in_memory(Large start) {
  for (int i = 0; i < rounds; i++) start.words[i % 5] += start.words[(i + 1) % 5];
  return start;
}

APART long double odd_types(__int128 wide) {
  long double sum = 0.5;
  bool flip = false;
  for (int i = 0; i < rounds; i++) wide = wide * 1000003 + i, flip = !flip, sum += flip ? wide % 97 : 0.25;
  return sum;
}

APART int variadic(int count, ...) {
  va_list list;
  va_start(list, count);
  int sum = 0;
  while (count--) sum = sum * 2 + va_arg(list, int);
  va_end(list);
  return sum;
}

APART int dynamic_allocas() {
  int *kept = (int *)alloca(rounds * sizeof(int));
  for (int i = 0; i < rounds; i++) {
    int scratch[i + 1];
    for (int j = 0; j <= i; j++) scratch[j] = j + (i ? kept[i - 1] : 0);
    kept[i] = scratch[i];
  }
  return kept[rounds - 1];
}

static std::jmp_buf way_back;
APART int jumps_back_out_of_the_loop() {
  volatile int turns = 0, returns = 0;
  if (setjmp(way_back) && ++returns == 3) return turns;
  for (;;)
    if (++turns % rounds == 0) std::longjmp(way_back, 1);
}

APART void throw_at(int i) {
  if (i % 4 == 3) throw std::runtime_error(std::to_string(i));
}

APART std::string catches_and_throws() {
  std::string log = "a string that is too long to be stored in place:";
  try {
    for (int i = 0;; i++) {
      std::string scoped(i, '-');
      try { throw_at(i); } catch (const std::exception &error) {
        log += scoped + error.what();
        if (i > rounds) throw;
      }
    }
  } catch (...) { return log; }
}

APART int irreducible(int n) {
  int x = 0;
  if (rounds & 1) goto odd;
even:
  x += n;
odd:
  x ^= 5;
  if (--n > 0) goto even;
  return x;
}

APART int interpreter() {
  static void *const handlers[] = {&&add, &&twice, &&stop};
  int value = 1, step = 0;
add:
  value += 3;
  goto *handlers[++step > 2 * rounds ? 2 : step & 1];
twice:
  value *= 2;
  goto *handlers[++step % 3 & 1];
stop:
  return value;
}

int main() {
  std::printf("%ld %d %ld\n", nested(), address_is_known_elsewhere(), pointer_into_a_local());
  std::printf("%ld %Lf\n", result_in_memory({{1, 2, 3, 4, 5}}).words[3], odd_types(7));
  std::printf("%d %d\n", variadic(9, 1, 2, 3, 4, 5, 6, 7, 8, 9), dynamic_allocas());
  std::printf("%d %s\n", jumps_back_out_of_the_loop(), catches_and_throws().c_str());
  std::printf("%d %d\n", irreducible(rounds), interpreter());
}
