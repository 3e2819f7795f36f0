// Constructors, destructors and exit handlers of two modules and a native library run in the native order.
// with: other_exit_order.cpp
// native: host_exit_order.c
#include <cstdio>
#include <cstdlib>

extern "C" void native_register();

struct Named {
  const char *name;
  explicit Named(const char *name) : name(name) { std::puts(name); }
  ~Named() { std::printf("~%s\n", name); }
};

static Named first("first"), second("second");
__attribute__((init_priority(120))) static Named urgent("urgent");

__attribute__((constructor(101))) static void earliest() { std::atexit([] { std::puts("a constructor's handler"); }); }
__attribute__((constructor(200))) static void early() { std::puts("constructor 200"); }
__attribute__((destructor(101))) static void latest() { std::puts("destructor 101"); }
__attribute__((destructor(200))) static void late() { std::puts("destructor 200"); }
__attribute__((destructor)) static void plain() { std::puts("destructor"); }

static void registers_more() {
  static Named during_exit("during exit");
  std::atexit([] { std::puts("a handler's handler"); });
}

int main() {
  std::atexit(registers_more);
  static Named local("local");
  native_register();
  thread_local Named of_this_thread("thread-local");
  on_exit([](int status, void *name) { std::printf("%s %d\n", static_cast<char *>(name), status); }, (void *)"on_exit");
  Named automatic("never destroyed");
  std::exit(0);
}
