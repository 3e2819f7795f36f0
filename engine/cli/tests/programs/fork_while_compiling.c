// A process forks while another thread makes first calls. Then both sides compile, and neither sees the other's code.
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define EIGHT(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define ALL(each) EIGHT(each, 1) EIGHT(each, 2) EIGHT(each, 3) EIGHT(each, 4)
#define DEFINE(n) static long step##n(long x) { return (x * n + n) % 1000003; }
#define NAME(n) step##n,

enum { STEPS = 32, CHILDREN = 4 };

ALL(DEFINE)
static long (*volatile steps[STEPS])(long) = {ALL(NAME)};
static _Atomic int progress;

// Each odd stride visits the steps in another order.
static long run(int stride) {
    long sum = 0;
    for (int index = 0; index < STEPS; index++, progress++) sum += steps[index * stride % STEPS](12345);
    return sum;
}

static void *compile(void *unused) { return (void *)run(1); }

int main(void) {
    pthread_t thread;
    int pipes[2];
    pipe(pipes);
    pthread_create(&thread, NULL, compile, NULL);
    for (int child = 0; child < CHILDREN; child++) {
        while (progress < 1 + 4 * child) usleep(100);
        if (fork() == 0) {
            long sum = run(31 - 2 * child);
            _exit(write(pipes[1], &sum, sizeof sum) != sizeof sum);
        }
    }
    close(pipes[1]);
    void *result;
    pthread_join(thread, &result);
    for (long sum; read(pipes[0], &sum, sizeof sum) > 0;) printf("child %ld\n", sum);
    for (int status; wait(&status) > 0;) printf("status %d\n", status);
    printf("parent %ld %ld\n", (long)result, run(5));
}
