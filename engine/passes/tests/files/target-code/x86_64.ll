; passes: target-code

define <32 x i8> @per_half(<32 x i8> %table, <32 x i8> %indices) {
  %found = call <32 x i8> @llvm.x86.avx2.pshuf.b(<32 x i8> %table, <32 x i8> %indices)
  ret <32 x i8> %found
}

define <4 x i32> @shift_by_any_count(<4 x i32> %a, i32 %count) {
  %shifted = call <4 x i32> @llvm.x86.sse2.psrli.d(<4 x i32> %a, i32 %count)
  ret <4 x i32> %shifted
}

define <2 x i64> @the_instruction_itself(<2 x i64> %state, <2 x i64> %key) {
  %next = call <2 x i64> @llvm.x86.aesni.aesenc(<2 x i64> %state, <2 x i64> %key)
  ret <2 x i64> %next
}

define i32 @rust_cpuid(i32 %leaf) {
  %all = call { i32, i32, i32, i32 } asm sideeffect inteldialect "mov ${0:q}, rbx\0Acpuid\0Axchg ${0:q}, rbx", "=&r,=&{ax},=&{cx},=&{dx},1,2,~{memory}"(i32 %leaf, i32 0)
  %ebx = extractvalue { i32, i32, i32, i32 } %all, 0
  ret i32 %ebx
}

; ---- expected on x86_64
;
; define <32 x i8> @per_half(<32 x i8> %0, <32 x i8> %1) {
; entry:
;   %2 = shufflevector <32 x i8> %0, <32 x i8> poison, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
;   %3 = shufflevector <32 x i8> %1, <32 x i8> poison, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
;   %4 = call <16 x i8> @llvm.x86.ssse3.pshuf.b.128(<16 x i8> %2, <16 x i8> %3)
;   %5 = shufflevector <32 x i8> %0, <32 x i8> poison, <16 x i32> <i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31>
;   %6 = shufflevector <32 x i8> %1, <32 x i8> poison, <16 x i32> <i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31>
;   %7 = call <16 x i8> @llvm.x86.ssse3.pshuf.b.128(<16 x i8> %5, <16 x i8> %6)
;   %8 = shufflevector <16 x i8> %4, <16 x i8> %7, <32 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31>
;   ret <32 x i8> %8
; }
;
; define <4 x i32> @shift_by_any_count(<4 x i32> %0, i32 %1) {
; entry:
;   %2 = call i32 @llvm.umin(i32 %1, i32 31)
;   %3 = insertelement <4 x i32> poison, i32 %2, i32 0
;   %4 = shufflevector <4 x i32> %3, <4 x i32> poison, <4 x i32> <i32 0, i32 0, i32 0, i32 0>
;   %5 = lshr <4 x i32> %0, %4
;   %6 = icmp ugt i32 %1, 31
;   %7 = select i1 %6, <4 x i32> zeroinitializer, <4 x i32> %5
;   ret <4 x i32> %7
; }
;
; define <2 x i64> @the_instruction_itself(<2 x i64> %0, <2 x i64> %1) {
; entry:
;   %2 = alloca [32 x i8], align 16
;   store <2 x i64> %0, ptr %2, align 16
;   %3 = getelementptr i8, ptr %2, i64 16
;   store <2 x i64> %1, ptr %3, align 16
;   call void asm sideeffect ".byte 0x0f, 0x10, 0x4f, 0x00, 0x0f, 0x10, 0x57, 0x10, 0x66, 0x0f, 0x38, 0xdc, 0xca, 0x0f, 0x11, 0x4f, 0x00", "{rdi},~{rax},~{rdi},~{rsi},~{rdx},~{rcx},~{r8},~{r9},~{r10},~{r11},~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},~{st},~{st(1)},~{st(2)},~{st(3)},~{st(4)},~{st(5)},~{st(6)},~{st(7)},~{fpsr},~{flags},~{memory}"(ptr %2)
;   %4 = load <2 x i64>, ptr %2, align 16
;   ret <2 x i64> %4
; }
;
; define i32 @rust_cpuid(i32 %0) {
; entry:
;   %1 = alloca [64 x i8], align 16
;   fence syncscope("singlethread") seq_cst
;   store i32 %0, ptr %1, align 16
;   %2 = getelementptr i8, ptr %1, i64 16
;   store i32 0, ptr %2, align 16
;   call void asm sideeffect ".byte 0x48, 0x8b, 0x47, 0x00, 0x48, 0x8b, 0x4f, 0x10, 0x48, 0x89, 0xde, 0x0f, 0xa2, 0x48, 0x87, 0xf3, 0x48, 0x89, 0x47, 0x00, 0x48, 0x89, 0x77, 0x10, 0x48, 0x89, 0x4f, 0x20, 0x48, 0x89, 0x57, 0x30", "{rdi},~{rax},~{rdi},~{rsi},~{rdx},~{rcx},~{r8},~{r9},~{r10},~{r11},~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},~{st},~{st(1)},~{st(2)},~{st(3)},~{st(4)},~{st(5)},~{st(6)},~{st(7)},~{fpsr},~{flags},~{memory}"(ptr %1)
;   %3 = load i32, ptr %1, align 16
;   %4 = getelementptr i8, ptr %1, i64 16
;   %5 = load i32, ptr %4, align 16
;   %6 = getelementptr i8, ptr %1, i64 32
;   %7 = load i32, ptr %6, align 16
;   %8 = getelementptr i8, ptr %1, i64 48
;   %9 = load i32, ptr %8, align 16
;   %10 = zext i32 %5 to i64
;   %11 = trunc i64 %10 to i32
;   %12 = insertvalue { i32, i32, i32, i32 } poison, i32 %11, 0
;   %13 = insertvalue { i32, i32, i32, i32 } %12, i32 %3, 1
;   %14 = insertvalue { i32, i32, i32, i32 } %13, i32 %7, 2
;   %15 = insertvalue { i32, i32, i32, i32 } %14, i32 %9, 3
;   %16 = extractvalue { i32, i32, i32, i32 } %15, 0
;   ret i32 %16
; }
