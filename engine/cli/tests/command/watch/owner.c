// Treats the process as its own, and answers each line with what it finds there.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int value(void);

static volatile sig_atomic_t children_ended;

static void count_child(int signal) { children_ended++; }

int main(void) {
  int was_pristine = signal(SIGVTALRM, SIG_IGN) == SIG_DFL && !getenv("CHANGED") && access("owner.c", F_OK) == 0;
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR2);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  signal(SIGCHLD, count_child);
  setenv("CHANGED", "1", 1);
  setenv("PATH", "/nowhere", 1);
  chdir("/");
  for (int descriptor = 3; descriptor < 100; descriptor++) close(descriptor);

  while (getchar() > 0) {
    int has_no_child = wait(NULL) == -1 && errno == ECHILD, status, signal;
    if (fork() == 0) _exit(value());
    wait(&status);
    // If any other thread took this signal, it would kill the process.
    kill(getpid(), SIGUSR2);
    sigwait(&blocked, &signal);
    dprintf(1, "value %d %d, pristine %d, no child %d, children %d\n", value(), WEXITSTATUS(status), was_pristine,
            has_no_child, children_ended);
  }
  exit(3);
}
