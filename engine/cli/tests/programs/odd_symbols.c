// Symbols that JITs often link wrongly: weak ones that nothing defines, common, empty and over-aligned ones, and aliases.
// with: other_odd_symbols.c
// flags: -fcommon
#include <stdint.h>
#include <stdio.h>

extern int missing[] __attribute__((weak));
extern void missing_hidden(void) __attribute__((weak, visibility("hidden")));
extern _Thread_local int missing_per_thread __attribute__((weak));
void *volatile to_missing[] = {missing, missing_hidden};

int grown[2], initialised_elsewhere;
void fill(void);

struct Empty {} empty;
_Thread_local struct Empty empty_per_thread;
_Alignas(8192) _Thread_local char aligned_per_thread = 1;

__attribute__((weak)) int overridden(void) { return 1; }
int original(void) __attribute__((alias("overridden")));
_Thread_local int per_thread = 2;
extern _Thread_local int same_per_thread __attribute__((alias("per_thread")));

// glibc gives constructors the arguments of `main`.
__attribute__((constructor)) static int construct(int count, char **arguments) {
  return printf("%d argument, then %p\n", count, (void *)arguments[count]);
}

int main(void) {
  if (to_missing[0]) missing_per_thread++;
  printf("missing: %p %p\n", to_missing[0], to_missing[1]);
  fill();
  printf("common: %d %d\n", grown[1], initialised_elsewhere);
  void *volatile addresses[] = {&empty, &empty_per_thread, &aligned_per_thread};
  printf("placed: %d %d %d\n", !!addresses[0], !!addresses[1], (int)((uintptr_t)addresses[2] % 8192));
  int *volatile same = &same_per_thread;
  ++*same;
  printf("aliases: %d %d %d\n", overridden(), original(), *(volatile int *)&per_thread);
}
