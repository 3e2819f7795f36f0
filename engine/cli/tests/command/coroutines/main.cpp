#include "types.h"

#include <new>
#include <pthread.h>
#include <sys/mman.h>

#define SHOW(call) (printf("%s: ", #call), call, puts(""))

struct Large {
  long words[6];
};

static Generator<double> mixed(char small, float single, Large large, long double extended) {
  int steps[3] = {1, 2, 3}, *step = steps;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < i + 1; j++) co_yield small + single * *step + large.words[i + j] + double(extended);
  co_yield *++step;
}

static Generator<long> counter(long count) {
  for (long i = 0; i < count; i++) co_yield i;
}

static Generator<long> evens(Generator<long> all) {
  while (all.next())
    if (all.value() % 2 == 0) co_yield all.value();
}

static void generators() {
  auto values = mixed(7, 0.5f, {{10, 20, 30, 40, 50, 60}}, 0.25);
  while (values.next()) printf("%g ", values.value());
  long sum = 0;
  for (auto numbers = evens(counter(5000)); numbers.next();) sum += numbers.value();
  printf("%ld", sum);
}

static Generator<int> scopes(Noisy argument) {
  Noisy outer("outer");
  co_yield 1;
  {
    Noisy inner("inner");
    co_yield 2;
  }
  Noisy("temporary"), co_yield 3;
  for (int i = 0; i < 2; i++) {
    Noisy looped("looped");
    co_yield 4;
  }
}

static void destruction_at_each_suspension() {
  for (int steps = 0; steps < 7; steps++) {
    auto generator = scopes(Noisy("argument"));
    for (int i = 0; i < steps; i++) generator.next();
    printf("\n  %d %s ", steps, generator.handle.done() ? "done" : "suspended");
  }
}

static uintptr_t lowest = UINTPTR_MAX, highest;

__attribute__((noinline)) static void note_stack() {
  auto here = uintptr_t(__builtin_frame_address(0));
  lowest = here < lowest ? here : lowest;
  highest = here > highest ? here : highest;
}

static Task leaf(long value) {
  note_stack();
  co_return value;
}

static Task chain(long depth) { co_return depth ? 1 + co_await chain(depth - 1) : co_await leaf(0); }

static Task many(long count) {
  long sum = 0;
  for (long i = 0; i < count; i++) sum += i * 3 + co_await leaf(i) * co_await leaf(2);
  for (long i = 0; i < count; i++) sum ^= sum >> 3;
  co_return sum;
}

static void symmetric_transfer() {
  printf("%ld ", many(20000).run());
  printf("%ld ", chain(5000).run());
  printf("%s", highest - lowest < 32768 ? "flat" : "grows");
}

struct Throwing : std::suspend_always {
  bool await_suspend(std::coroutine_handle<>) { throw "while suspending"; }
};

struct ThrowingTransfer : std::suspend_always {
  std::coroutine_handle<> await_suspend(std::coroutine_handle<>) { throw "while transferring"; }
};

static Task failing(int how) {
  Noisy local("failing");
  if (how == 0) co_await Throwing{};
  if (how == 1) co_await ThrowingTransfer{};
  co_await leaf(0);
  throw "later";
}

static Task catching() {
  for (int how = 0; how < 3; how++) try {
      co_await failing(how);
    } catch (const char *message) {
      printf("[%s] ", message);
    }
  co_return 1;
}

static Generator<int> escaping(Noisy argument) {
  Noisy local("local");
  co_yield 1;
  if (argument.name) throw 42;
}

struct Eager {
  struct promise_type {
    Noisy member{"promise"};
    promise_type() {}
    Eager get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };
};

static Eager throws_at_once(Noisy argument) {
  throw 7;
  co_return;
}

static void exceptions() {
  catching().run();
  auto generator = escaping(Noisy("argument"));
  try {
    while (generator.next()) {}
  } catch (int thrown) {
    printf("[%d, done: %d] ", thrown, generator.handle.done());
  }
  try {
    throws_at_once(Noisy("early"));
  } catch (int thrown) {
    printf("[%d] ", thrown);
  }
}

struct Maybe : std::suspend_always {
  bool suspends;
  bool await_suspend(std::coroutine_handle<>) { return suspends; }
};

struct Immediately : std::suspend_always {
  void await_suspend(std::coroutine_handle<> self) { self.resume(); }
};

struct Elsewhere : std::suspend_always {
  void await_suspend(std::coroutine_handle<> self) {
    auto resume = [](void *frame) -> void * { return std::coroutine_handle<>::from_address(frame).resume(), nullptr; };
    pthread_t thread;
    pthread_create(&thread, nullptr, resume, self.address());
    pthread_join(thread, nullptr);
  }
};

static Generator<int> choosing() {
  for (int i = 0; i < 4; i++) {
    printf("%d ", i);
    co_await Maybe{{}, i % 2 == 1};
  }
}

static thread_local int per_thread;

static Eager moving(int value) {
  per_thread = value;
  co_await Immediately{};
  printf("%d %d ", value, per_thread);
  co_await Elsewhere{};
  printf("%d ", value);
}

static void awaiters() {
  for (auto generator = choosing(); generator.next();) printf("| ");
  moving(5);
  auto nothing = std::noop_coroutine();
  std::coroutine_handle<> erased = nothing;
  erased.resume();
  erased.destroy();
  printf("%d", erased.done());
}

// Each frame has pages of its own, so any use after its end is a crash.
struct Mapped {
  static inline size_t live;
  static inline bool refuses;
  static void *operator new(size_t size) noexcept {
    if (refuses) return nullptr;
    live += size;
    return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  static void operator delete(void *frame, size_t size) {
    live -= size;
    mprotect(frame, size, PROT_NONE);
  }
};

struct Aligned {
  struct promise_type : Mapped {
    alignas(128) char mark = 'p';
    promise_type() {}
    static Aligned get_return_object_on_allocation_failure() { return {}; }
    Aligned get_return_object() { return {this}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  promise_type *promise;
};

static Aligned aligned() {
  alignas(64) char local = 'l';
  char *volatile address = &local;
  co_await std::suspend_always{};
  printf("%c %d ", *address, int(uintptr_t(address) % 64));
}

// It ends before its ramp returns.
static Aligned brief() { co_await Immediately{}; }

struct Arena {
  alignas(16) char bytes[1024];
  int frames;
};

struct Placed {
  struct promise_type {
    int &seen;
    promise_type(Arena &, int &argument) : seen(argument) {}
    static void *operator new(size_t, Arena &arena, int &argument) { return arena.frames += argument, arena.bytes; }
    static void operator delete(void *frame) { static_cast<Arena *>(frame)->frames--; }
    Placed get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() { printf("%d ", seen); }
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};

static Placed placed(Arena &, int argument) {
  argument++;
  co_return;
}

static void allocation() {
  auto *promise = aligned().promise;
  auto handle = std::coroutine_handle<Aligned::promise_type>::from_promise(*promise);
  printf("%c %d ", handle.promise().mark, int(&promise->mark - static_cast<char *>(handle.address())));
  handle.resume();
  printf("%d %zu ", brief().promise != nullptr, Mapped::live);
  Mapped::refuses = true;
  printf("%d ", aligned().promise != nullptr);
  Mapped::refuses = false;
  Arena arena{};
  placed(arena, 3).handle.resume();
  printf("%d", arena.frames);
}

// Its result is converted from what `get_return_object` gave, after the coroutine has destroyed itself.
struct Optional {
  int value;
  struct Later {
    int value = 0;
    Later(int *&place) { place = &value; }
    Later(const Later &) = delete;
    operator Optional() { return {value}; }
  };
  struct promise_type : Mapped {
    int *place;
    promise_type() {}
    static Optional get_return_object_on_allocation_failure() { return {}; }
    Later get_return_object() { return {place}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_value(int value) { *place = value; }
    void unhandled_exception() {}
  };
  bool await_ready() { return value != 0; }
  void await_suspend(std::coroutine_handle<promise_type> self) {
    *self.promise().place = -1;
    self.destroy();
  }
  int await_resume() { return value; }
};

static Optional sum(Optional a, Optional b) { co_return co_await a + co_await b; }

static void late_results() { printf("%d %d", sum({1}, {2}).value, sum({1}, {0}).value); }

static Generator<Wide> pairs(Noisy argument) {
  for (auto squares = native_squares(5); squares.next();) co_yield {2, squares.value().high};
}

static Task through_native_code() { co_return 1 + co_await native_double(chain(3)); }

static void native_frames() {
  printf("%ld ", native_sum(pairs(Noisy("argument"))));
  printf("%ld", through_native_code().run());
}

int main() {
  SHOW(generators());
  SHOW(destruction_at_each_suspension());
  SHOW(symmetric_transfer());
  SHOW(exceptions());
  SHOW(awaiters());
  SHOW(allocation());
  SHOW(late_results());
  SHOW(native_frames());
}
