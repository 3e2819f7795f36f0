// Runs an expression on many inputs, full of edge cases, and prints a digest of its results.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef union __attribute__((aligned(64))) {
    uint8_t u8[64];
    uint16_t u16[32];
    uint32_t u32[16];
    uint64_t u64[8];
    float f32[16];
    double f64[8];
} Input;

// Three arguments of each kind, and memory for an expression to write.
static Input ints[3], floats[3], doubles[3], halves[3], memory;
static uint64_t state, digest;

static uint64_t next(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state ^ state >> 29;
}

// Often a limit of its width, or a small number such as a shift count or a table index.
static uint64_t next_integer(int bits) {
    uint64_t sign = 1ull << (bits - 1);
    switch (next() >> 61) {
    case 0: return sign - next() % 2;
    case 1: return next() % 3 - 1;
    case 2: return next() % (bits + 4);
    case 3: return -(next() % (bits + 4));
    default: return next();
    }
}

// The only NaN is the one that arithmetic makes, so that it does not matter which operand a NaN comes from.
static double next_float(void) {
    static volatile double zero = 0;
    switch (next() >> 60) {
    case 0: return zero / zero;
    case 1: return (next() >> 63 ? 1 : -1) / zero;
    case 2: return next() >> 63 ? 0.0 : -0.0;
    case 3: return (next() >> 63 ? 1 : -1) * (double)(1ull << (31 + next() % 3 / 2 * 32));
    case 4: return (double)(int64_t)next();
    case 5 ... 9: return ((int)(next() >> 60) - 8) / 2.0;
    default: return (int32_t)next() / 1000.0;
    }
}

// The bits of a `_Float16`, with the same one NaN.
static uint16_t next_half(void) {
    static const uint16_t edges[] = {0x7e00, 0x7c00, 0xfc00, 0, 0x8000, 0x7bff, 1, 0x3800, 0xbe00, 0x4100};
    return next() >> 63 ? edges[(next() >> 32) % 10] : (next() >> 32) % 0x7c00 | next() >> 63 << 15;
}

enum { ROUNDS = 96 };
static Input inputs[ROUNDS][4][3];

static void make_inputs(void) {
    for (int round = 0; round < ROUNDS; round++)
        for (int arg = 0; arg < 3; arg++) {
            int size = 1 << round % 4;
            for (int at = 0; at < 64; at += size) {
                uint64_t lane = next_integer(size * 8);
                if (round % 12 >= 8 && next() >> 62) lane = arg && round % 24 >= 12 ? -1 : 0;
                memcpy(&inputs[round][0][arg].u8[at], &lane, size);
            }
            for (int lane = 0; lane < 16; lane++) inputs[round][1][arg].f32[lane] = next_float();
            for (int lane = 0; lane < 8; lane++) inputs[round][2][arg].f64[lane] = next_float();
            for (int lane = 0; lane < 32; lane++) inputs[round][3][arg].u16[lane] = next_half();
        }
}

__attribute__((noinline)) static int start(int round) {
    if (!state) make_inputs();
    if (round == 0) digest = 0;
    if (round == ROUNDS) return 0;
    memcpy(ints, inputs[round][0], sizeof ints);
    memcpy(floats, inputs[round][1], sizeof floats);
    memcpy(doubles, inputs[round][2], sizeof doubles);
    memcpy(halves, inputs[round][3], sizeof halves);
    memory = ints[2];
    return 1;
}

__attribute__((noinline)) static void absorb(const void *result, size_t size) {
    for (size_t at = 0; at < size; at++) digest = (digest ^ ((const uint8_t *)result)[at]) * 1099511628211u;
}

#define CHECK_AS(name, ...)                                     \
    {                                                           \
        for (int round = 0; start(round); round++) {            \
            __auto_type result = __VA_ARGS__;                   \
            absorb(&result, sizeof result);                     \
        }                                                       \
        printf("%016llx %s\n", (unsigned long long)digest, name); \
    }
#define CHECK(...) CHECK_AS(#__VA_ARGS__, __VA_ARGS__)
#define CHECK_STORE(...) CHECK_AS(#__VA_ARGS__, (__VA_ARGS__, memory))
