// A recursion that takes most of a native stack of 8 MiB, on the main thread and on another.
// QEMU gives the main thread a stack of a fixed size.
// only: x86_64
#include <pthread.h>
#include <stdio.h>

static volatile long depth = 100000;

__attribute__((noinline)) static long walk(long level) {
  if (level == depth) return 1;
  long below = walk(level + 1);
  if (below % 3 == 0) below += level * 2;
  else if (below % 5) below ^= level;
  return below % 1000003;
}

static void *print_walk(void *unused) {
  printf("%ld\n", walk(0));
  return unused;
}

int main(void) {
  pthread_t thread;
  print_walk(NULL);
  return pthread_create(&thread, NULL, print_walk, NULL) || pthread_join(thread, NULL);
}
