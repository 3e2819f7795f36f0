// Machine code in a variable runs, as in coroutine libraries: in a section of code, or on pages that the program
// protects itself. Those pages keep their protection over a fork, and each side has its own.
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__
#define RETURN(n) {0xb8, n, 0, 0, 0, 0xc3}
#define PAGE 4096
#else
#define RETURN(n) {n << 5, 0, 0x80, 0x52, 0xc0, 0x03, 0x5f, 0xd6}
#define PAGE 65536
#endif

__attribute__((section(".text"), aligned(4))) const unsigned char in_text[] = RETURN(1);
__attribute__((section(".text.own"), aligned(4))) const unsigned char in_own_text[] = RETURN(2);
_Alignas(PAGE) const unsigned char constant[PAGE] = RETURN(3);
_Alignas(PAGE) unsigned char variable[PAGE] = RETURN(4);
_Alignas(PAGE) const char settings[PAGE] = {5};

typedef int Code(void);

__attribute__((noinline)) void call_each(const char *when) {
  Code *volatile pointer = (Code *)in_text;
  printf("%s: %d %d %d %d\n", when, pointer(), ((Code *)in_own_text)(), ((Code *)constant)(), ((Code *)variable)());
}

__attribute__((noinline)) void go_on_with_new_constants(void) {
  call_each("after the fork");
  const char *volatile setting = settings;
  printf("setting %d\n", *setting);
}

int main(void) {
  mprotect((void *)constant, PAGE, PROT_READ | PROT_EXEC);
  mprotect(variable, PAGE, PROT_READ | PROT_EXEC);
  mprotect((void *)settings, PAGE, PROT_READ | PROT_WRITE);
  call_each("at first");
  if (fork() == 0) {
    char *volatile setting = (char *)settings;
    *setting = 6;
    _exit(0);
  }
  wait(NULL);
  go_on_with_new_constants();
}
