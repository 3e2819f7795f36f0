// Nothing here needs the address of the host's data in 32 bits, so it can do without position independence.
#include <stdio.h>
#include <stdlib.h>

int common[4];
__thread int local = 4;
static const char *names[] = {"zero", "one", "two"};
int grow(void);

static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

int main(int argc, char **argv) {
    int grown = grow();
    qsort(common, 4, sizeof(int), compare);
    fprintf(stdout, "%s %d %d %d\n", names[argc], common[3], grown, local);
}
