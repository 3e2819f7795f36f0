// The rarer ways to leave a frame or a program: foreign exceptions, a forced unwind with the program's own stop function,
// a static whose initialiser throws, and exit handlers that add more and call `exit` again.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

struct Says {
  const char *text;
  ~Says() { puts(text); }
};

static _Unwind_Exception foreign;
static jmp_buf landing;

__attribute__((noinline)) static void raise_foreign() {
  Says says{"passed"};
  foreign.exception_cleanup = [](_Unwind_Reason_Code reason, _Unwind_Exception *) { printf("deleted %d\n", reason); };
  _Unwind_RaiseException(&foreign);
  puts("no handler");
}

static _Unwind_Reason_Code stop(int, _Unwind_Action, _Unwind_Exception_Class, _Unwind_Exception *, _Unwind_Context *,
                                void *is_done) {
  if (*static_cast<bool *>(is_done)) longjmp(landing, 1);
  return _URC_NO_REASON;
}

__attribute__((noinline)) static void force() {
  static bool is_done;
  struct Last {
    ~Last() { is_done = true; }
  } last;
  Says says{"forced"};
  _Unwind_ForcedUnwind(&foreign, stop, &is_done);
}

static int attempts;
static int at_second_attempt() {
  static int value = ++attempts < 2 ? throw attempts : attempts;
  return value;
}

int main() {
  raise_foreign();
  try {
    raise_foreign();
  } catch (...) {
    puts("caught");
  }
  if (!setjmp(landing)) force();
  for (int turn = 0; turn < 3; turn++) {
    try {
      printf("static %d\n", at_second_attempt());
    } catch (int attempt) {
      printf("threw %d\n", attempt);
    }
  }
  static Says first{"the first static"};
  atexit([] { exit(0); });
  atexit([] {
    static Says late{"a static made at exit"};
    atexit([] { puts("a handler added at exit"); });
  });
  return 3;
}
