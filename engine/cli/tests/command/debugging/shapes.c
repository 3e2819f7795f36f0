#include <stdio.h>

struct point {
  int x, y;
  const char *label;
};

int moves = 40;
struct point origin = {1, 2, "origin"};

static int square(int n) {
  int result = n * n;
  return result;
}

int twice(int n) {
  return n + n;
}

int distance(struct point *p) {
  int sum = square(p->x);
  sum += square(p->y);
  moves++;
  return sum;
}

int operate_on(int (*operation)(int), int n) {
  int result = operation(n);
  return result;
}

int main(void) {
  struct point corner = {3, 4, "corner"};
  int far = distance(&corner);
  far += distance(&origin);
  far = operate_on(twice, far);
  printf("%d\n", far);
  return 0;
}
