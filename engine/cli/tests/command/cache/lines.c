#include <stdio.h>

// MORE

__attribute__((noinline)) static void edited(void) { puts("one"); }

__attribute__((noinline)) static void after(int count) { printf("%d %s\n", count, "two"); }

int main(int argc, char **argv) {
  edited();
  after(argc);
  return 0;
}
