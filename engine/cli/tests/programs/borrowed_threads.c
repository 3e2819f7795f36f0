// The engine starts no thread in a `vfork` child, and none that would cut short the `exit` of the last thread.
// flags: -Xclang -disable-O0-optnone
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile int turns = 20000, total;

NOINLINE static int threads(void) {
  struct stat status;
  return stat("/proc/self/task", &status) == 0 ? status.st_nlink : 0;
}

NOINLINE static void child(void) {
  int before = threads();
  for (int turn = 0; turn < turns; turn++) total++;
  _exit(threads() - before);
}

NOINLINE static void say(const char *words) { puts(words); }
static void goodbye(void) { say("the exit handler has finished"); }

static void *last(void *first) {
  pthread_join((pthread_t)first, NULL);
  // Any thread of the engine's has ended by then.
  usleep(200000);
  return NULL;
}

int main(void) {
  int status;
  if (vfork() == 0) child();
  wait(&status);
  printf("new threads in the child: %d\n", WEXITSTATUS(status));

  pthread_t thread;
  atexit(goodbye);
  pthread_create(&thread, NULL, last, (void *)pthread_self());
  pthread_exit(NULL);
}
