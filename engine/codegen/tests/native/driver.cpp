// Runs the three builds of each test in tests.inc on the same inputs, and reports where their outputs differ.

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <random>
#include <unistd.h>

constexpr int size = 4096;

extern "C" {
alignas(64) unsigned char input[size];
alignas(64) unsigned char output[size];
thread_local long counter;

extern void *frames[];
void __register_frame(void *);

// Throws an int, a double or a string, or returns.
void throw_some(unsigned choice) {
    if (choice % 4 == 0) throw 1;
    if (choice % 4 == 1) throw 2.0;
    if (choice % 4 == 2) throw "three";
}

// Gives the number of what a function throws.
int thrown_by(void (*function)(unsigned), unsigned choice) {
    try {
        function(choice);
    } catch (int) {
        return 1;
    } catch (double) {
        return 2;
    } catch (...) {
        return 3;
    }
    return 0;
}
}

#define TEST(index, name)                            \
    void reference##index() asm("reference.test." name); \
    void native##index() asm("native.test." name);           \
    void hotlink##index() asm("hotlink.test." name);
#include "tests.inc"
#undef TEST

struct Test {
    const char *name;
    void (*reference)(), (*native)(), (*hotlink)();
};

#define TEST(index, name) {name, reference##index, native##index, hotlink##index},
static const Test tests[] = {
#include "tests.inc"
};

static const char *running;
static std::mt19937_64 random_bits;

// Fills the input with lanes of one width, of which many are the numbers at which arithmetic goes wrong.
static void fill(int round) {
    const double floats[] = {0.0, -0.0, 1.0, -1.5, 2.5, 3e9, -3e9, 1e19, 1.0 / 0.0, -1.0 / 0.0, __builtin_nan("")};
    const int width = 1 << round % 4;
    for (int at = 0; at < size; at += width) {
        uint64_t bits = random_bits(), top = uint64_t{1} << (8 * width - 1);
        const uint64_t edges[] = {0, 1, ~uint64_t{0}, top, top - 1, bits % 20, -(bits % 20), bits, bits, bits};
        bits = edges[random_bits() % 10];
        if (round % 8 >= 6) {
            double wide = floats[random_bits() % 11];
            float narrow = wide;
            memcpy(&bits, width == 4 ? (void *)&narrow : &wide, width);
        }
        memcpy(input + at, &bits, width);
    }
}

static void run(void (*build)()) {
    memset(output, 0, size);
    build();
}

int main() {
    for (void **frame = frames; *frame; frame++) __register_frame(*frame);
    for (int number : {SIGSEGV, SIGILL, SIGFPE, SIGBUS, SIGTRAP, SIGABRT})
        signal(number, [](int number) { dprintf(1, "%s: signal %d\n", running, number), _exit(1); });
    static bool failed[sizeof tests / sizeof *tests];
    static unsigned char expected[size];
    int failures = 0;
    for (int round = 0; round < 96; round++) {
        fill(round);
        for (const Test &test : tests) {
            running = test.name;
            run(test.reference);
            memcpy(expected, output, size);
            for (auto build : {test.hotlink, test.native}) {
                run(build);
                if (failed[&test - tests] || memcmp(output, expected, size) == 0) continue;
                int at = 0;
                while (output[at] == expected[at]) at++;
                const char *caller = build == test.native ? "LLVM's" : "Hotlink's";
                dprintf(1, "%s, from %s code: byte %d is %d, not %d\n", test.name, caller, at, output[at], expected[at]);
                failed[&test - tests] = true;
                failures++;
            }
        }
    }
    return failures != 0;
}
