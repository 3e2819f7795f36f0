// `backtrace` sees every frame, and `pthread_exit` and cancellation run the cleanups of each.
// native: callbacks.c
// flags: -fexceptions
#include <execinfo.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline, disable_tail_calls))
#define GUARD(name) __attribute__((cleanup(leave))) const char *guard = name

int native_call(int (*callback)(int), int argument);

static void *returns[4];
static sem_t started;

static void leave(const char **name) { printf("~%s ", *name); }
static void handler(void *name) { printf("%s ", (char *)name); }

static NOINLINE void print_frames_found(int signal) {
    void *frames[64];
    int count = backtrace(frames, 64), found = 0;
    for (int index = 0; index < count && found < 4; index++) found += frames[index] == returns[found];
    printf("%d frames in order\n", found);
}

static NOINLINE int descend(int depth) {
    returns[depth] = __builtin_return_address(0);
    if (depth) return depth % 2 ? descend(depth - 1) : native_call(descend, depth - 1);
    print_frames_found(0);
    return raise(SIGUSR1);
}

static NOINLINE int exit_or_wait(int exits) {
    GUARD("inner");
    pthread_cleanup_push(handler, "handler");
    sem_post(&started);
    if (exits) pthread_exit("exited");
    for (;;) pause();
    pthread_cleanup_pop(0);
}

static void *thread_main(void *exits) {
    GUARD("outer");
    native_call(exit_or_wait, exits != NULL);
    return "returned";
}

int main(void) {
    signal(SIGUSR1, print_frames_found);
    descend(3);
    sem_init(&started, 0, 0);
    for (long exits = 0; exits < 2; exits++) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, NULL, thread_main, (void *)exits);
        sem_wait(&started);
        if (!exits) pthread_cancel(thread);
        pthread_join(thread, &result);
        puts(result == PTHREAD_CANCELED ? "cancelled" : result);
    }
    GUARD("main");
    pthread_exit(NULL);
}
