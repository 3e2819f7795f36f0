#define KEPT __attribute__((noinline))

volatile int seen;

KEPT void stop(int n) {
  seen = n;
}

static int weigh(int item, double weight) {
  int doubled = item * 2;
  stop(doubled);
  return doubled * weight + item;
}

KEPT int total(int count) {
  int sum = 100;
#pragma nounroll
  for (int item = 0; item != count; item++)
    sum += weigh(item, 1.5);
  stop(sum);
  return sum + count;
}

int main(int argc, char **argv) {
  return total(argc + 2) != 115;
}
