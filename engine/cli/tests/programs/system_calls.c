// Calls of the kernel without libc, with none to six arguments.
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#define REGISTERS(each) each(number, rax) each(a, rdi) each(b, rsi) each(c, rdx) each(d, r10) each(e, r8) each(f, r9)
#define CALL(...) asm volatile("syscall" : "+r"(in_number) : __VA_ARGS__ : "rcx", "r11", "memory")
#define RESULT in_number
#else
#define REGISTERS(each) each(number, x8) each(a, x0) each(b, x1) each(c, x2) each(d, x3) each(e, x4) each(f, x5)
#define CALL(...) asm volatile("svc #0" : "+r"(in_a) : __VA_ARGS__ : "memory")
#define RESULT in_a
#endif
#define BIND(name, place) register long in_##name asm(#place) = name;

static long call(long number, long a, long b, long c, long d, long e, long f) {
    REGISTERS(BIND)
    CALL("r"(in_number), "r"(in_a), "r"(in_b), "r"(in_c), "r"(in_d), "r"(in_e), "r"(in_f));
    return RESULT;
}

int main(void) {
    call(SYS_write, 1, (long)"written\n", 8, 0, 0, 0);
    printf("%d %ld\n", call(SYS_getpid, 0, 0, 0, 0, 0, 0) == getpid(), call(SYS_close, -1, 0, 0, 0, 0, 0));
    long page = sysconf(_SC_PAGESIZE), file = call(SYS_memfd_create, (long)"pages", 0, 0, 0, 0, 0);
    call(SYS_pwrite64, file, (long)"second page", 12, page, 0, 0);
    puts((char *)call(SYS_mmap, 0, page, PROT_READ, MAP_PRIVATE, file, page));
}
