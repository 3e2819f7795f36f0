// The forms in which programs ask the processor about itself, set its modes and order their accesses.
// only: aarch64
#include <fpu_control.h>
#include <stdint.h>
#include <stdio.h>

int main(void) {
    asm volatile("nop; yield\n isb\n isb sy; dmb ish; dmb ishld; DSB #15 /* sy */; hint #20; clrex" ::: "memory");

    uint64_t thread, frequency, before, after, cache, block, features;
    asm("mrs %0, tpidr_el0" : "=r"(thread));
    asm("mrs %0, cntfrq_el0; mrs %1, CTR_EL0" : "=r"(frequency), "=r"(cache));
    asm("mrs x9, dczid_el0; mov %w0, w9" : "=r"(block) : : "x9");
    asm("mrs %0, id_aa64isar0_el1" : "=r"(features));
    asm volatile("mrs %0, cntvct_el0" : "=r"(before));
    asm volatile("isb; mrs %0, cntvct_el0" : "=r"(after));
    printf("%d %d\n", thread == (uint64_t)__builtin_thread_pointer(), after - before < frequency * 100);
    printf("%lu %lx %lx %lx\n", frequency, cache, block, features);

    int64_t immediate;
    asm("mov %0, %1" : "=r"(immediate) : "i"(-2));
    printf("%lx\n", immediate);

    static volatile double three = 3;
    fpu_control_t control;
    fpu_fpsr_t status;
    _FPU_GETCW(control);
    _FPU_SETFPSR(0);
    _FPU_SETCW(control | 1 << 22);
    volatile double third = 1 / three;
    _FPU_SETCW(control);
    _FPU_GETFPSR(status);
    printf("%x %x %a\n", control, status, third);
}
