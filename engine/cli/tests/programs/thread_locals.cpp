// Each thread has its own variables: the program's, with initialisers and destructors, and those of native libraries.
// with: other_thread_locals.cpp
// native: host_thread_locals.c
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <pthread.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

extern "C" __thread int native_counter;
extern "C" int *native_counter_address();
extern thread_local int elsewhere;

int next_number() {
  static int number;
  return ++number;
}

struct Named {
  const char *name;
  int number = next_number();
  ~Named() { std::printf("~%s%d ", name, number); }
};

static int shared = 3;
static thread_local int counter = 7;
static thread_local int *pointer = &shared;
static thread_local char zeros[100000];
alignas(256) static thread_local char aligned = 'a';
__attribute__((tls_model("initial-exec"))) thread_local long initial_exec = 8;
thread_local Named first{"first"}, second{"second"};
static pthread_key_t key;

static NOINLINE int errno_after_first_call() { return errno; }

// The first use of a variable makes its instance, and must leave the registers alone.
static NOINLINE double among_arguments(double a, double b, long c, long d) {
  static thread_local int fresh = 2;
  return a * ++fresh + b * c + d;
}

static void *visit(void *) {
  static volatile double half = 0.5;
  static std::once_flag once;
  thread_local Named local{"local"};
  std::call_once(once, [] { std::printf("once "); });
  std::printf("%d %d %d %c %ld ", counter++, *pointer, zeros[99999]++, aligned++, initial_exec++);
  void *volatile address = &aligned;
  std::printf("%d %d %g ", int(uintptr_t(address) % 256), second.number, among_arguments(half, half * 3, 4, counter));
  std::printf("%d %d %d ", elsewhere, native_counter++, &native_counter == native_counter_address());
  close(-1);
  std::printf("%d ", errno_after_first_call() == EBADF);
  pthread_setspecific(key, &counter);
  return nullptr;
}

int main() {
  pthread_key_create(&key, [](void *value) { std::printf("key %d %d\n", *static_cast<int *>(value), counter); });
  visit(nullptr);
  for (int round = 0; round < 3; round++) {
    pthread_t thread;
    errno = ERANGE;
    pthread_create(&thread, nullptr, visit, nullptr);
    pthread_join(thread, nullptr);
  }
  visit(nullptr);
}
