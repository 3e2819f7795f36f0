typedef long Step(long count, long sum, void *next);

long native_step(long count, long sum, void *next) {
    [[clang::musttail]] return ((Step *)next)(count, sum + 1, native_step);
}
