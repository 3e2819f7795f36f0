; The x87 unit works on two stack slots that the function's operations share.
; passes: odd-floats
; targets: x86_64 aarch64

define x86_fp80 @halved(double %x) {
  %long = fpext double %x to x86_fp80
  %r = fdiv x86_fp80 %long, 0xK40008000000000000000
  ret x86_fp80 %r
}

; ---- expected on x86_64
;
; define x86_fp80 @halved(double %0) {
; entry:
;   %1 = alloca [16 x i8], align 16
;   %2 = alloca [16 x i8], align 16
;   store double %0, ptr %1, align 16
;   call void asm sideeffect ".byte 0xdd, 0x07, 0xdb, 0x3f", "{rdi},{rsi},~{rax},~{rdi},~{rsi},~{rdx},~{rcx},~{r8},~{r9},~{r10},~{r11},~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},~{st},~{st(1)},~{st(2)},~{st(3)},~{st(4)},~{st(5)},~{st(6)},~{st(7)},~{fpsr},~{flags},~{memory}"(ptr %1, ptr %2)
;   %3 = load x86_fp80, ptr %1, align 16
;   store x86_fp80 %3, ptr %1, align 16
;   store x86_fp80 0xK40008000000000000000, ptr %2, align 16
;   call void asm sideeffect ".byte 0xdb, 0x2f, 0xdb, 0x2e, 0xde, 0xf9, 0xdb, 0x3f", "{rdi},{rsi},~{rax},~{rdi},~{rsi},~{rdx},~{rcx},~{r8},~{r9},~{r10},~{r11},~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},~{st},~{st(1)},~{st(2)},~{st(3)},~{st(4)},~{st(5)},~{st(6)},~{st(7)},~{fpsr},~{flags},~{memory}"(ptr %1, ptr %2)
;   %4 = load x86_fp80, ptr %1, align 16
;   ret x86_fp80 %4
; }

; ---- expected on aarch64
;
; @halved is refused: `x86_fp80` on a target other than x86-64 is not supported
