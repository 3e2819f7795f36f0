// Calls each wrapper that `intrinsics.py` wrote on the same inputs, and prints a digest of its results.
#include "../../engine/cli/tests/programs/parts/simd_check.h"

// `kinds` has a letter for the lanes of the result, and then of each argument: i, h, f or d.
extern const struct Case {
    const char *name, *kinds;
    void (*call)(void *result, void *memory, void **arguments);
} cases[];

// Where LLVM leaves the sign and the payload of a NaN open, builds may differ.
static void forget_nans(Input *result, char kind) {
    for (int lane = 0; lane < 32; lane++) {
        if (kind == 'h' && (result->u16[lane] & 0x7fff) > 0x7c00) result->u16[lane] = -1;
        if (kind == 'f' && lane < 16 && result->u32[lane] << 1 > 0xff000000) result->u32[lane] = -1;
        if (kind == 'd' && lane < 8 && result->u64[lane] << 1 > 0xffeull << 52) result->u64[lane] = -1;
    }
}

int main(void) {
    for (const struct Case *it = cases; it->name; it++) {
        for (int round = 0; start(round); round++) {
            Input result = {0};
            void *arguments[32];
            for (int n = 0; it->kinds[n + 1]; n++) {
                char kind = it->kinds[n + 1];
                Input *source = kind == 'h' ? halves : kind == 'f' ? floats : kind == 'd' ? doubles : ints;
                arguments[n] = &source[n % 3].u8[n / 3 % 4 * 8];
            }
            it->call(&result, &memory, arguments);
            forget_nans(&result, it->kinds[0]);
            for (int word = 0; word < 8; word++)
                digest = ((digest << 5 | digest >> 59) ^ result.u64[word]) * 1099511628211u + memory.u64[word];
        }
        printf("%016llx %s\n", (unsigned long long)digest, it->name);
    }
}
