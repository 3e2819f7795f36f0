// A host that opens the library with `dlopen`, as Python does, and closes it while one of its threads lives on.
// It is given the library, and an object that defines `scale`.
#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <hotlink.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *library;
#define CALL(name) (__extension__(__typeof__(name) *) dlsym(library, #name))

static hotlink_engine *engine;
static hotlink_symbol *symbol;
static double (*scale)(double, double);
static pthread_barrier_t meeting;

static void check(hotlink_error *error) {
  if (!error) return;
  fprintf(stderr, "%s\n", CALL(hotlink_error_message)(error));
  exit(1);
}

static void *start(void *object) {
  engine = CALL(hotlink_engine_new)(NULL);
  const hotlink_library *main = CALL(hotlink_engine_main)(engine);
  check(CALL(hotlink_add_file)(main, object, NULL));
  check(CALL(hotlink_lookup)(main, "scale", NULL, &symbol));
  scale = CALL(hotlink_symbol_address)(symbol);
  printf("%g\n", scale(2, 3));
  return NULL;
}

static void *end(void *unused) {
  CALL(hotlink_symbol_free)(symbol);
  check(CALL(hotlink_engine_shut_down)(engine));
  return unused;
}

// The first that this thread sees of the library is its way to a thread-local, with values in vector registers.
static void *outlive(void *unused) {
  printf("%g\n", scale(2, 3));
  pthread_barrier_wait(&meeting);
  pthread_barrier_wait(&meeting);
  return unused;
}

// A thread that has called the library keeps it loaded until it ends.
static void on_own_thread(void *(*work)(void *), void *argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, argument);
  pthread_join(thread, NULL);
}

int main(int count, char **arguments) {
  if (count != 3 || !(library = dlopen(arguments[1], RTLD_NOW))) return 1;
  on_own_thread(start, arguments[2]);
  pthread_t survivor;
  pthread_barrier_init(&meeting, NULL, 2);
  pthread_create(&survivor, NULL, outlive, NULL);
  pthread_barrier_wait(&meeting);
  on_own_thread(end, NULL);
  dlclose(library);
  pthread_barrier_wait(&meeting);
  pthread_join(survivor, NULL);
  puts("ended");
}
