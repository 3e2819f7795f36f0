// A request to Valgrind, which Zig's debug builds and many C libraries make. Without Valgrind, it gives its default.
#include <stdint.h>
#include <stdio.h>

static uint64_t request(uint64_t otherwise, volatile uint64_t *arguments) {
    uint64_t answer;
#ifdef __x86_64__
    asm volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
                 : "=d"(answer) : "a"(arguments), "0"(otherwise) : "cc", "memory");
#else
    asm volatile("mov x3, %1; mov x4, %2; ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61\n"
                 "orr x10, x10, x10; mov %0, x3"
                 : "=r"(answer) : "r"(otherwise), "r"(arguments) : "cc", "memory", "x3", "x4");
#endif
    return answer;
}

int main(int count, char **names) {
    uint64_t arguments[6] = {0x1001}, wide = request(0x1234567890 + count, arguments);
    uint32_t narrow = wide;
#ifdef __x86_64__
    asm("rolq $12, %0; ror $3, %0; rol $7, %1; rorl $30, %1" : "+r"(wide), "+r"(narrow));
#else
    asm("ror %0, %0, #55; ror %w1, %w1, #23" : "+r"(wide), "+r"(narrow));
#endif
    printf("%lx %x\n", wide, narrow);
}
