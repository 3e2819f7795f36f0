// Ends in the way that its argument names.
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <unistd.h>

namespace game {
void draw(volatile int *pixel) { *pixel = 1; }
int dig(int depth) { return dig(depth + 1) + 1; }
void call(void (*function)()) { function(); }
void quit() { std::abort(); }
void *work(void *) { return draw(nullptr), nullptr; }
} // namespace game

static void handle(int) { _exit(7); }

int main(int, char **argv) {
  auto is = [&](const char *way) { return !std::strcmp(argv[1], way); };
  struct sigaction found;
  sigaction(SIGSEGV, nullptr, &found);
  if (found.sa_handler != SIG_DFL || signal(SIGABRT, handle) != SIG_DFL || signal(SIGABRT, SIG_DFL) != handle)
    return 1;
  pthread_t thread;
  if (is("store")) game::draw(nullptr);
  if (is("overflow")) game::dig(0);
  if (is("call")) game::call(nullptr);
  if (is("abort")) game::quit();
  if (is("thread")) pthread_create(&thread, nullptr, game::work, nullptr), pthread_join(thread, nullptr);
  if (is("handled")) signal(SIGSEGV, handle), game::draw(nullptr);
  if (is("ignored")) signal(SIGFPE, SIG_IGN), raise(SIGFPE);
  return 0;
}
