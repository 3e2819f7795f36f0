// Every block that libc hands to the program comes from the program's own `malloc`.
// flags: -fno-builtin

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;

static int is_ours(void *block) { return (size_t)((char *)block - arena) < sizeof arena; }

void *malloc(size_t size) {
    size_t *header = (size_t *)(arena + used);
    used += 16 + ((size + 15) & ~15ul);
    *header = size;
    return header + 2;
}

void free(void *block) {
    if (block && !is_ours(block)) abort();
}

void *calloc(size_t count, size_t size) { return malloc(count * size); }

void *realloc(void *old, size_t size) {
    void *block = malloc(size);
    if (old) {
        size_t had = ((volatile size_t *)old)[-2];
        memcpy(block, old, had < size ? had : size);
    }
    free(old);
    return block;
}

static void show(char *text) {
    printf("%d %s\n", is_ours(text), text);
    free(text);
}

static int scan_list(const char *text, const char *format, ...) {
    va_list list;
    va_start(list, format);
    return vsscanf(text, format, list);
}

static void scan(void) {
    char *word, *set, *pair, *untouched = "untouched";
    int number, read;
    float real;
    printf("%d\n", sscanf("7 % 1.5 skip one ]%a,xy", "%d %% %f %*ms%n %ms %m[]%a],%2mc %ms",
                          &number, &real, &read, &word, &set, &pair, &untouched));
    show(word);
    show(set);
    printf("%d %.2s\n", is_ours(pair), pair);
    printf("%d\n", scan_list("second 1 x", "%2$ms %1$d %1$d %3$ms", &number, &word, &set));
    show(word);
    wchar_t *wide;
    printf("%d\n", swscanf(L"wide narrow", L"%mls %ms", &wide, &word));
    printf("%d %ls\n", is_ours(wide), wide);
    show(word);
    printf("%d\n", fscanf(fmemopen("stream", 6, "r"), "%ms", &word));
    show(word);
}

int main(void) {
    char *text = NULL, lines[400] = "first\n";
    size_t capacity = 0;
    memset(lines + 6, 'x', 300);
    FILE *file = fmemopen(lines, 306, "r");
    for (ssize_t len; (len = getline(&text, &capacity, file)) >= 0;)
        printf("%d %zd %zu\n", is_ours(text), len, strlen(text));
    free(text);

    show(strdup("whole"));
    show(strndup("partial", 4));
    printf("%d\n", asprintf(&text, "%s %d %.1f", "made", 7, 0.5));
    show(text);
    show(reallocarray(strdup("grown"), 10, 10));
    chdir("/dev");
    show(getcwd(NULL, 0));
    show(realpath("../dev/./null", NULL));
    printf("%s %d\n", getcwd(lines, sizeof lines), realpath("missing", NULL) == NULL);
    wchar_t *wide = wcsdup(L"wide");
    printf("%d %ls\n", is_ours(wide), wide);

    void *(*next)(size_t) = dlsym(RTLD_NEXT, "malloc");
    printf("%d\n", is_ours(next(1)));
    void *(*first)(size_t) = dlsym(RTLD_DEFAULT, "malloc");
    char *(*duplicate)(const char *) = dlsym(dlopen(NULL, RTLD_LAZY), "strdup");
    printf("%d\n", is_ours(first(1)));
    show(duplicate("found"));
    scan();
}
