// The ways in which interpreters use the addresses of labels.

#include <stdio.h>

enum { PUSH, ADD, DUPLICATE, COUNT_DOWN, STOP };
static unsigned char program[] = {PUSH, 3, DUPLICATE, ADD, PUSH, 1, ADD, COUNT_DOWN, 7, STOP};

#define HANDLERS                                       \
  push: *++top = operand; NEXT;                        \
  add: top--; top[0] += top[1]; NEXT;                  \
  duplicate: top[1] = top[0]; top++; NEXT;             \
  count_down: { int back = operand; if (--turns) pc -= back; } NEXT; \
  stop: return *top;

static long by_table(int turns) {
  static const void *const table[] = {&&push, &&add, &&duplicate, &&count_down, &&stop};
  long stack[8], *top = stack;
  const unsigned char *pc = program;
#define NEXT goto *table[*pc++]
#define operand *pc++
  NEXT;
  HANDLERS
#undef NEXT
}

static long by_difference(int turns) {
  static const int table[] = {0, &&add - &&push, &&duplicate - &&push, &&count_down - &&push, &&stop - &&push};
  long stack[8], *top = stack;
  const unsigned char *pc = program;
#define NEXT goto *(&&push + table[*pc++])
  NEXT;
  HANDLERS
#undef NEXT
#undef operand
}

static long threaded(int turns) {
  void *labels[] = {&&push, &&add, &&duplicate, &&count_down, &&stop};
  void *code[sizeof program], **pc = code;
  long stack[8], *top = stack;
  for (unsigned i = 0; i < sizeof program; i++) {
    unsigned char opcode = program[i];
    code[i] = labels[opcode];
    if (opcode == PUSH || opcode == COUNT_DOWN) i++, code[i] = (void *)(long)program[i];
  }
#define NEXT goto **pc++
#define operand (long)*pc++
  NEXT;
  HANDLERS
}

int main(int argc, char **argv) {
  printf("%ld %ld %ld\n", by_table(argc + 4), by_difference(argc + 5), threaded(argc + 6));
}
