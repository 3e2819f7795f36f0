// An exception that nothing catches reaches `std::terminate` with the stack as it was.
#include <cstdio>
#include <cstdlib>
#include <exception>

struct Guard {
  ~Guard() { std::puts("unwound"); }
};

int main() {
  std::set_terminate([] { std::puts("terminate"), std::exit(0); });
  Guard guard;
  throw 1;
}
