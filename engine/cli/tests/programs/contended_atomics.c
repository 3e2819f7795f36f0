// Threads lose no update, whatever the type and the operation.

#include <pthread.h>
#include <stdio.h>

enum { THREADS = 3, TURNS = 20000 };

static _Atomic float single;
static _Atomic double real = 1e6;
static unsigned __int128 wide, counted;
static _Atomic(char *) pointer;
static short largest;
static double highest;
static char bytes[THREADS * TURNS];

static void *work(void *unused) {
  for (int i = 0; i < TURNS; i++) {
    single += 1;
    real -= 0.5;
    pointer++;
    __atomic_fetch_max(&largest, (short)i, __ATOMIC_RELAXED);
    __atomic_fetch_max(&highest, i / 8.0, __ATOMIC_ACQ_REL);
    __atomic_fetch_add(&wide, (unsigned __int128)3 << 62, __ATOMIC_SEQ_CST);
    unsigned __int128 seen = __atomic_load_n(&counted, __ATOMIC_ACQUIRE), both = (unsigned __int128)1 << 64 | 1;
    while (!__atomic_compare_exchange_n(&counted, &seen, seen + both, 1, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {
    }
  }
  return unused;
}

int main(void) {
  pthread_t threads[THREADS];
  pointer = bytes;
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  printf("%g %g %td %d %g\n", (double)single, real, pointer - bytes, largest, highest);
  printf("%lu %lu\n", (unsigned long)(wide >> 64), (unsigned long)wide);
  printf("%lu %lu\n", (unsigned long)(counted >> 64), (unsigned long)counted);
}
