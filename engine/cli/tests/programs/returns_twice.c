// Locals that do not change keep their values over the second return of setjmp and its relatives.

#define _GNU_SOURCE
#include <setjmp.h>
#include <stdio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define TWELVE(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9) each(10) each(11)

static NOINLINE long next(void) {
  static volatile long state = 1;
  return state = state * 31 % 1009;
}

// Addresses and constants are values too, which a code generator may hold on to.
NOINLINE void see(long *local, volatile double *global, long constant) {
  static void *volatile escaped;
  *global = *local += constant % 7;
  escaped = local;
}

// More values than registers, before the call and again on the way to the jump, where the first ones look dead.
#define KEEP(i) long kept##i = next(); double real##i = next() / 4.0;
#define CROWD(i) long crowd##i = next(); double noise##i = next();
#define USE_CROWD(i) +crowd##i * noise##i
#define USE_KEPT(i) +(i + 1) * kept##i + real##i

struct totals { double sum; long padding[4]; };

#define TEST(name, is_first, jump)                      \
  static NOINLINE struct totals name(long parameter) {  \
    TWELVE(KEEP)                                        \
    long local[] = {parameter};                         \
    see(local, &sink, 0x123456789ab);                   \
    int first = is_first;                               \
    see(local, &sink, 0x123456789ab);                   \
    if (first) {                                        \
      TWELVE(CROWD)                                     \
      sink = next() TWELVE(USE_CROWD);                  \
      jump;                                             \
      __builtin_unreachable();                          \
    }                                                   \
    return (struct totals){*local TWELVE(USE_KEPT)};    \
  }

static volatile double sink;
static volatile int visits;
static jmp_buf plain;
static sigjmp_buf with_mask;
static ucontext_t context;

TEST(with_setjmp, !setjmp(plain), longjmp(plain, 1))
TEST(with_sigsetjmp, !sigsetjmp(with_mask, 1), siglongjmp(with_mask, 1))
TEST(with_getcontext, (getcontext(&context), !visits++), setcontext(&context))

#ifdef __x86_64__
static void *words[5];
static NOINLINE void builtin_jump(void) { __builtin_longjmp(words, 1); }
__attribute__((optnone)) // Optimised, clang's own build of this crashes.
TEST(with_builtin, !__builtin_setjmp(words), builtin_jump())
#else
TEST(with_builtin, !setjmp(plain), longjmp(plain, 1))
#endif

// Last, because whether the child's calls of `next` show in the parent is the system's choice.
TEST(with_vfork, !vfork(), _exit(0))

int main(void) {
  printf("%g\n", with_setjmp(1).sum);
  printf("%g\n", with_sigsetjmp(2).sum);
  printf("%g\n", with_getcontext(3).sum);
  printf("%g\n", with_builtin(4).sum);
  printf("%g\n", with_vfork(5).sum);
  wait(NULL);
}
