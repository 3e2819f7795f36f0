// Exceptions cross native frames in both directions, also from a function's first call, and meet every kind of clause.
// native: exceptions.cpp
// flags: -std=c++14
#include "parts/exceptions.h"

#include <cstdlib>
#include <exception>
#include <typeinfo>

#define NOINLINE __attribute__((noinline))

struct Padding { long padding = 7; virtual ~Padding() {} };
struct Derived : Padding, Failure { using Failure::Failure; };

static NOINLINE void throw_derived(int code) { Guard guard{"throw_derived"}; throw Derived(code); }
static NOINLINE void throw_int(int code) { throw code; }
static NOINLINE void bounce(int depth) { Guard guard{"bounce"}; native_pass(depth > 1 ? bounce : native_throw, depth - 1); }
static NOINLINE void only_failures(void (*callback)(int)) throw(Failure) { callback(6); }
static NOINLINE void never_throws() noexcept { native_throw(12); }

static NOINLINE long double throw_wide(Wide wide, long double scale, ...) {
  if (wide.words[39]) throw int(wide.words[39] * scale);
  return scale;
}

// Uses every register that a callee must keep, so that the unwinder has to restore them.
static NOINLINE void throw_with_busy_registers(volatile long *ints, volatile double *floats) {
  long a = ints[0], b = ints[1], c = ints[2], d = ints[3], e = ints[0], f = ints[1], g = ints[2], h = ints[3];
  double p = floats[0], q = floats[1], r = floats[2], s = floats[3], t = floats[0], u = floats[1], v = floats[2];
  native_pass(throw_int, 11);
  std::printf("%ld %ld %ld %ld %ld %ld %ld %ld %g %g %g %g %g %g %g", a, b, c, d, e, f, g, h, p, q, r, s, t, u, v);
}

static NOINLINE void values_survive() {
  static volatile long ints[] = {1, 2, 3, 4}, other_ints[] = {-1, -2, -3, -4};
  static volatile double floats[] = {0.5, 1.5, 2.5, 3.5}, other_floats[] = {-1, -2, -3, -4};
  long a = ints[0], b = ints[1], c = ints[2], d = ints[3];
  double p = floats[0], q = floats[1], r = floats[2], s = floats[3];
  native_catch([](int) { throw_with_busy_registers(other_ints, other_floats); }, 0);
  try {
    throw_with_busy_registers(other_ints, other_floats);
  } catch (int) {
    std::printf("%ld %ld %ld %ld %g %g %g %g ", a, b, c, d, p, q, r, s);
  }
}

struct CatchesWhileUnwinding {
  ~CatchesWhileUnwinding() { std::printf("%d %d ", std::uncaught_exception(), native_catch(throw_int, 9)); }
};

static NOINLINE void attempt(const char *name, void (*body)()) {
  std::printf("%s: ", name);
  try {
    body();
  } catch (const Derived &derived) {
    std::printf("Derived %d %ld ", derived.code, derived.padding);
  } catch (const Failure &failure) {
    std::printf("Failure %d ", failure.code);
  } catch (int number) {
    std::printf("int %d ", number);
  } catch (const std::exception &exception) {
    std::printf("%s ", exception.what());
  } catch (...) {
    std::printf("other ");
  }
  std::puts("");
}

int main() {
  attempt("from native code", [] { native_throw(1); });
  attempt("to native code", [] { std::printf("%d %d ", native_catch(throw_derived, 2), native_catch(throw_int, 3)); });
  attempt("through both", [] { bounce(3); });
  attempt("rethrown there", [] { native_rethrow(throw_derived, 4); });
  attempt("rethrown here", [] { try { native_throw(5); } catch (Failure &failure) { failure.code *= 10; throw; } });
  attempt("allowed by a filter", [] { only_failures(throw_derived); });
  std::set_unexpected([] { native_throw(7); });
  attempt("stopped by a filter", [] { only_failures(throw_int); });
  attempt("while unwinding", [] { CatchesWhileUnwinding guard; native_throw(8); });
  attempt("stack arguments", [] { Wide wide{}; wide.words[39] = 10; native_wide(throw_wide, wide, 1.0); });
  attempt("registers", values_survive);
  attempt("from the library", [] { Derived derived(1); Padding padding; (void)dynamic_cast<Derived &>(padding); });
  attempt("no clause", [] { throw 1.5; });
  attempt("stored", [] {
    std::exception_ptr stored;
    try { throw_derived(11); } catch (...) { stored = std::current_exception(); }
    std::rethrow_exception(stored);
  });
  std::set_terminate([] { std::puts("terminate"); std::exit(0); });
  attempt("noexcept", never_throws);
  return 1;
}
