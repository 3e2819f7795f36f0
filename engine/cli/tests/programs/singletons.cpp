// A module and a shared library that include one header have one copy of each variable in it.
// native: host_singletons.cpp
#include "parts/singletons.h"

int main() {
  count_in_library();
  counter()++, Registry<int>::entries++, depth++;
  count_in_library();
  std::printf("%d %d %d\n", counter(), Registry<int>::entries, depth);
}
