#include <cstdio>

static struct Other {
  Other() { std::puts("other module"); }
  ~Other() { std::puts("~other module"); }
} other;

__attribute__((constructor(150))) static void early() { std::puts("other constructor 150"); }
__attribute__((destructor(150))) static void late() { std::puts("other destructor 150"); }
__attribute__((destructor)) static void plain() { std::puts("other destructor"); }
