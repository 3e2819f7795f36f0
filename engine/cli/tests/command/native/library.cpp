#include <atomic>
#include <cerrno>
#include <cstring>
#include <iostream>
#include <memory>
#include <mutex>
#include <unistd.h>

#include "shared.h"

static Noisy ordinary("library");
static Noisy early __attribute__((init_priority(200))) ("library, early");
__attribute__((destructor)) static void finish() { std::puts("library ends"); }
ENTRY(library, 2);

void fail(int code) {
    Noisy guard("thrower");
    throw Failure("failure " + std::to_string(code));
}

int catch_from(const std::function<void()> &work) {
    try {
        Noisy guard("catcher");
        work();
    } catch (int code) {
        return code;
    }
    return 0;
}

namespace {
struct Square : Shape {
    int sides() const override { return 4; }
};
}
Shape *make_square() { return new Square; }

int bump() { return ++counter() + ++inline_local; }

int pick(int which) {
    switch (which) {
    case 0: return bump();
    case 1: return std::puts("one");
    case 2: return counter() * 7;
    case 3: return std::printf("three\n");
    case 4: return overridden();
    case 5: return inline_local;
    default: return -1;
    }
}
void *address_of_pick() { return (void *)pick; }

__attribute__((weak)) int overridden() { return 1; }
extern "C" __attribute__((weak)) int missing();

static int triple(int x) { return 3 * x; }
extern "C" void *choose() { return (void *)triple; }
int chosen(int) __attribute__((ifunc("choose")));

__thread long library_local = 5;
static __thread long zeroed[600], set[3] = {1, 2, 3};
static __thread int (*action)(int) = triple;
thread_local std::string greeting = "hello";

long locals(long index) {
    zeroed[index * 200] += set[index]++ + library_local++ + main_local++;
    action = index == 2 ? chosen : action;
    return zeroed[index * 200] + action(zeroed[0]) + greeting.size();
}

void use_the_host() {
    static std::once_flag flag;
    static std::atomic<short> atomic{6};
    for (int i = 0; i < 2; i++)
        std::call_once(flag, [] { std::fputs("called once\n", stdout); });
    auto shared = std::make_shared<int>(optind++), copy = shared;
    short expected = 7;
    atomic.fetch_add(1), atomic.compare_exchange_strong(expected, 15), atomic.fetch_and(12);
    errno = 0, close(-1);
    std::cout << *copy << optind << (errno == EBADF) << (missing ? missing() : 0) << atomic << std::endl;
}
