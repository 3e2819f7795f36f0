// A handler's first call must not reach the compiler, since the signal may have interrupted malloc.
// flags: -Xclang -disable-O0-optnone
#include <malloc.h>
#include <signal.h>
#include <stdio.h>

static volatile long total;

__attribute__((noinline)) static void add(long amount) {
  for (volatile int i = 0; i < 10000; i++) total += amount;
}

static void by_signal(int number) {
  signal(number, by_signal);
  add(1);
}

static void by_sigaction(int number, siginfo_t *info, void *context) { add(info->si_signo == number ? 100 : 0); }

// It is optnone so that it does not get hot itself.
__attribute__((optnone)) int main(void) {
  struct sigaction action = {.sa_sigaction = by_sigaction, .sa_flags = SA_SIGINFO}, old;
  signal(SIGUSR1, by_signal);
  sigaction(SIGUSR2, &action, NULL);
  sigaction(SIGUSR2, NULL, &old);
  struct mallinfo2 before = mallinfo2();
  for (int i = 0; i < 600; i++) raise(SIGUSR1), raise(SIGUSR2);
  struct mallinfo2 after = mallinfo2();
  printf("%ld %d %d\n", total, old.sa_sigaction == by_sigaction, before.uordblks == after.uordblks);
}
