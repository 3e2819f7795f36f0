// C that makes clang write unusual IR. It includes nothing, so that it compiles for any target.
typedef int lanes __attribute__((vector_size(16)));
struct large { long words[5]; };
struct flags { unsigned low : 3, high : 21; };

extern int optional __attribute__((weak));
_Thread_local int counter = 1;
static const char *const names[] = {"zero", "one", &"two"[1]};
long double third = 1.0L / 3;
__int128 huge = (__int128)5 << 70;

int print(const char *, ...);
int target(void) { return &optional ? optional : counter++; }
int other_name(void) __attribute__((alias("target")));
__attribute__((constructor(200))) static void early(void) { print(names[counter], third, huge); }

struct large reverse(struct large in, short step) {
    struct large out;
    for (int i = 0; i < 5; i++) out.words[i] = in.words[4 - i] + step;
    return out;
}

double sum(int count, ...) {
    __builtin_va_list arguments;
    __builtin_va_start(arguments, count);
    double values[count], total = 0;
    for (int i = 0; i < count; i++) total += values[i] = __builtin_va_arg(arguments, double);
    __builtin_va_end(arguments);
    print("%p", values);
    return total;
}

int interpret(const unsigned char *code, struct flags *flags) {
    static void *const handlers[] = {&&step, &&stop};
step:
    switch (*code++) {
    case 1: flags->low++; break;
    case 7: flags->high ^= 9; break;
    case 200: __asm__ volatile("" ::: "memory");
    }
    goto *handlers[*code++];
stop:
    return __atomic_fetch_add(&optional, flags->high, __ATOMIC_ACQ_REL);
}

lanes mix(lanes a, lanes b) { return __builtin_shufflevector(a, b + 1, 0, 5, -1, 7) > b; }

_Complex double square(_Complex double z, float scale) {
#pragma clang fp reassociate(on)
    return z * z * scale;
}
