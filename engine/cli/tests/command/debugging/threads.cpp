#include <pthread.h>

thread_local int depth = 7;
thread_local long untouched[3] = {1, 2, 3};

int origin = 11, unused = 12;
static int twice(int n) {
  return n + n;
}

template <int *Start, int *Spare, int (*Step)(int)> int walk() {
  return Step(*Start);
}

void stop() {}

void *work(void *) {
  stop();
  depth = 20;
  stop();
  return nullptr;
}

int main(int argc, char **) {
  static thread_local short calls = 3;
  depth += ++calls;
  pthread_t thread;
  pthread_create(&thread, nullptr, work, nullptr);
  pthread_join(thread, nullptr);
  stop();
  return walk<&origin, &unused, twice>() + untouched[argc] - 24;
}
