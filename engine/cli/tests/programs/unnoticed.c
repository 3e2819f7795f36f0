// The compiler leaves no trace in the thread that it borrows, at a first call or when a loop gets hot, on any stack.
// flags: -Xclang -disable-O0-optnone
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile int turns = 20000, total;

NOINLINE static void add(int amount) { total += amount; }

NOINLINE static void get_hot(void) {
  for (int turn = 0; turn < turns; turn++) add(1);
}

// Each of these is the first to need some function of libc, which the engine then looks up.
NOINLINE static void fetch_message(void) { printf("pending: %d\n", strstr(dlerror() ?: "", "libnone.so") != NULL); }
NOINLINE static void show_message(const char *message) { printf("fetched: %d\n", !strncasecmp(message, "libnil.so", 9)); }

NOINLINE __attribute__((aligned(256))) static void on_small_stack(void) { total += getppid() > 0; }

NOINLINE static void say_goodbye(void) { write(1, "fault handled\n", 14); }

static void on_fault(int signal) {
  say_goodbye();
  _exit(0);
}

int main(void) {
  fesetround(FE_UPWARD);
  feclearexcept(FE_ALL_EXCEPT);
  feraiseexcept(FE_DIVBYZERO);
  errno = EDOM;
  get_hot();
  int error = errno, flags = fetestexcept(FE_ALL_EXCEPT);
  printf("%d %d %d\n", error == EDOM, flags == FE_DIVBYZERO, fegetround() == FE_UPWARD);

  if (!dlopen("libnone.so", RTLD_NOW)) fetch_message();
  if (!dlopen("libnil.so", RTLD_NOW)) show_message(dlerror());
  printf("next: %d\n", dlsym(RTLD_NEXT, "getuid") != NULL);

  static char stack[16 << 10], signal_stack[32 << 10];
  static ucontext_t caller, coroutine;
  void (*volatile entry)(void) = on_small_stack;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, entry, 0);
  swapcontext(&caller, &coroutine);
  printf("%d, aligned: %d\n", total, (unsigned long)entry % 256 == 0);

  fflush(stdout);
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
  raise(SIGSEGV);
  return 1;
}
