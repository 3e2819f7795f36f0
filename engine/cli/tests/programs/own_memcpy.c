// A program's own `memcpy` and `memset` may be made of the builtins that promise not to call them.
#include <stddef.h>

int printf(const char *, ...);

#define OWN __attribute__((no_builtin, noinline))

OWN void *memset(void *to, int byte, size_t size) {
    char *next = to;
    for (; size >= 21; size -= 21, next += 21) __builtin_memset_inline(next, byte, 21);
    for (; size > 0; size--) __builtin_memset_inline(next++, byte, 1);
    return to;
}

OWN void *memcpy(void *to, const void *from, size_t size) {
    size_t done = 0;
    for (; size - done >= 203; done += 203) __builtin_memcpy_inline(to + done, from + done, 203);
    for (; done < size; done++) __builtin_memcpy_inline(to + done, from + done, 1);
    return to;
}

static unsigned char first[512], second[512];

OWN int main(int count, char **arguments) {
    for (int index = 0; index < 512; index++) first[index] = index * 7;
    memset(first + 3, -count - 1, 42 * count);
    memcpy(second + 1, first, 406 * count);
    for (int index = 0; index < 512; index++) printf("%02x%s", second[index], index % 32 == 31 ? "\n" : "");
}
