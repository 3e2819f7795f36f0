// Dynamic allocas keep their contents, and their memory does not pile up, however their frames end.

#define _GNU_SOURCE
#include <alloca.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))

static volatile int one = 1;
static volatile int damaged;

static NOINLINE void fill(char *bytes, size_t size, int mark) { memset(bytes, mark, size); }

static NOINLINE void check(const char *bytes, size_t size, int mark) {
  for (size_t i = 0; i < size; i++) damaged |= bytes[i] != (char)mark;
}

// Memory that is never reused shows as ever new addresses.
enum { SEEN = 1 << 13 };
static uintptr_t seen[SEEN];
static int distinct;

static NOINLINE void note(void *address) {
  if (distinct == SEEN / 2) return;
  uintptr_t key = (uintptr_t)address, at = key * 0x9e3779b97f4a7c15 >> 51;
  while (seen[at] && seen[at] != key) at = (at + 1) % SEEN;
  distinct += !seen[at];
  seen[at] = key;
}

static void report(const char *name) {
  printf("%s: %s, %s\n", name, damaged ? "damaged" : "intact", distinct < SEEN / 2 ? "bounded" : "growing");
  memset(seen, 0, sizeof seen);
  damaged = distinct = 0;
}

static NOINLINE void arrays_in_a_loop(void) {
  for (int i = 0; i < 100000; i++) {
    char outer[1 + i % 300];
    fill(outer, sizeof outer, 1);
    {
      char inner[one * 40];
      fill(inner, sizeof inner, 2);
      note(inner);
    }
    check(outer, sizeof outer, 1);
  }
}

static NOINLINE void recurse(int depth) {
  size_t size = one * (depth % 50);
  char *bytes = alloca(size);
  fill(bytes, size, depth);
  if (depth) recurse(depth - 1);
  check(bytes, size, depth);
}

static NOINLINE void large_and_aligned(void) {
  _Alignas(4096) char aligned[one * 10];
  char large[one * (3 << 20)];
  fill(aligned, sizeof aligned, 3);
  fill(large, sizeof large, 4);
  check(aligned, sizeof aligned, 3);
  volatile uintptr_t address = (uintptr_t)aligned;
  damaged |= address % 4096 != 0;
}

static jmp_buf target;

static NOINLINE void jump_from(int depth) {
  char bytes[one * 100];
  fill(bytes, sizeof bytes, 5);
  note(bytes);
  if (depth == 0) longjmp(target, 1);
  jump_from(depth - 1);
  check(bytes, sizeof bytes, 5);
}

static NOINLINE void jumps_over_frames(void) {
  char kept[one * 100];
  fill(kept, sizeof kept, 6);
  errno = EDOM;
  for (volatile int i = 0; i < 1000000; i++)
    if (!_setjmp(target)) jump_from(i % 1000 ? 0 : i / 1000 % 7);
  check(kept, sizeof kept, 6);
  damaged |= errno != EDOM;
}

static NOINLINE void jumps_within_a_frame(void) {
  for (volatile int i = 0; i < 100000; i++)
    if (!_setjmp(target)) {
      note(alloca(one * 100));
      longjmp(target, 1);
    }
}

static volatile sig_atomic_t signals;

static void handle(int number) {
  recurse(number + signals++ % 100);
}

static void with_signals(void) {
  signal(SIGALRM, handle);
  raise(SIGALRM);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  while (signals < 100) recurse(60);
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

enum { COROUTINES = 5, STACK = 1 << 18 };
static ucontext_t scheduler, coroutines[COROUTINES];

static NOINLINE void hold_and_yield(int id, int depth) {
  char bytes[one * 70];
  fill(bytes, sizeof bytes, id * 8 + depth);
  note(bytes);
  swapcontext(&coroutines[id], &scheduler);
  if (depth) hold_and_yield(id, depth - 1);
  check(bytes, sizeof bytes, id * 8 + depth);
}

static void coroutine(int id) {
  for (;;) hold_and_yield(id, id);
}

static void start(int id, void *stack) {
  getcontext(&coroutines[id]);
  coroutines[id].uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
  makecontext(&coroutines[id], (void (*)(void))coroutine, 1, id);
}

// The stacks lie within this frame, so addresses say nothing of which frames are dead.
static NOINLINE void interleaved_coroutines(void) {
  char stacks[COROUTINES][STACK];
  for (int id = 0; id < COROUTINES; id++) start(id, stacks[id]);
  for (int turn = 0; turn < 20000; turn++) {
    char bytes[one * 70];
    fill(bytes, sizeof bytes, 99);
    swapcontext(&scheduler, &coroutines[turn % COROUTINES]);
    check(bytes, sizeof bytes, 99);
  }
}

static void abandoned_coroutines(void) {
  enum { COUNT = 300 };
  char *stacks = mmap(NULL, COUNT * STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < COUNT; i++) {
    start(0, stacks + i * STACK);
    swapcontext(&scheduler, &coroutines[0]);
    munmap(stacks + i * STACK, STACK);
  }
}

static void *resume(void *unused) {
  swapcontext(&scheduler, &coroutines[4]);
  return unused;
}

// Each thread ends while the coroutine still holds what it allocated there.
static void coroutine_between_threads(void) {
  static char stack[STACK];
  start(4, stack);
  for (int turn = 0; turn < 12; turn++) {
    pthread_t thread;
    pthread_create(&thread, NULL, resume, NULL);
    pthread_join(thread, NULL);
  }
}

static void *work(void *leave) {
  char bytes[one * (1 << 20)];
  fill(bytes, 100, 7);
  recurse(100);
  check(bytes, 100, 7);
  if (leave) pthread_exit(NULL);
  return NULL;
}

static void run_threads(int rounds) {
  for (int round = 0; round < rounds; round++) {
    pthread_t threads[2];
    for (intptr_t i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  }
}

static unsigned long mapped_bytes(void) {
  unsigned long total = 0, from, to;
  FILE *maps = fopen("/proc/self/maps", "r");
  char access[5];
  while (fscanf(maps, "%lx-%lx %4s%*[^\n]", &from, &to, access) == 3) total += access[1] == 'w' ? to - from : 0;
  fclose(maps);
  return total;
}

static void ending_threads(void) {
  run_threads(2);
  unsigned long before = mapped_bytes();
  run_threads(100);
  if (mapped_bytes() > before + (64 << 20)) distinct = SEEN;
}

#define RUN(call) (call, report(#call))

int main(void) {
  RUN(arrays_in_a_loop());
  RUN(recurse(10000));
  RUN(large_and_aligned());
  RUN(jumps_over_frames());
  RUN(jumps_within_a_frame());
  RUN(with_signals());
  RUN(interleaved_coroutines());
  RUN(abandoned_coroutines());
  RUN(coroutine_between_threads());
  RUN(ending_threads());
}
