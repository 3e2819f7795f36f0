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
;   %2 = bitcast <2 x i64> %0 to <16 x i8>
;   %3 = bitcast <2 x i64> %1 to <16 x i8>
;   %4 = call <16 x i8> asm sideeffect ".byte 0x66, 0x0f, 0x38, 0xdc, 0xc1", "={xmm0},{xmm0},{xmm1},~{rax},~{rdi},~{rsi},~{rdx},~{rcx},~{r8},~{r9},~{r10},~{r11},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},~{st},~{st(1)},~{st(2)},~{st(3)},~{st(4)},~{st(5)},~{st(6)},~{st(7)},~{fpsr},~{flags},~{memory}"(<16 x i8> %2, <16 x i8> %3)
;   %5 = bitcast <16 x i8> %4 to <2 x i64>
;   ret <2 x i64> %5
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
;   %10 = icmp eq i32 %0, 1
;   %11 = and i32 %7, -9
;   %12 = select i1 %10, i32 %11, i32 %7
;   %13 = icmp eq i32 %0, 7
;   %14 = and i32 %3, 0
;   %15 = select i1 %13, i32 %14, i32 %3
;   %16 = and i32 %5, 562823976
;   %17 = select i1 %13, i32 %16, i32 %5
;   %18 = and i32 %12, 33555968
;   %19 = select i1 %13, i32 %18, i32 %12
;   %20 = and i32 %9, 32784
;   %21 = select i1 %13, i32 %20, i32 %9
;   %22 = icmp eq i32 %0, 7
;   %23 = icmp ne i32 0, 0
;   %24 = and i1 %22, %23
;   %25 = and i32 %15, 0
;   %26 = select i1 %24, i32 %25, i32 %15
;   %27 = and i32 %17, 0
;   %28 = select i1 %24, i32 %27, i32 %17
;   %29 = and i32 %19, 0
;   %30 = select i1 %24, i32 %29, i32 %19
;   %31 = and i32 %21, 0
;   %32 = select i1 %24, i32 %31, i32 %21
;   %33 = icmp eq i32 %0, 13
;   %34 = icmp eq i32 0, 0
;   %35 = and i1 %33, %34
;   %36 = and i32 %26, 7
;   %37 = select i1 %35, i32 %36, i32 %26
;   %38 = and i32 %32, 0
;   %39 = select i1 %35, i32 %38, i32 %32
;   %40 = icmp eq i32 %0, 13
;   %41 = icmp eq i32 0, 1
;   %42 = and i1 %40, %41
;   %43 = and i32 %37, 7
;   %44 = select i1 %42, i32 %43, i32 %37
;   %45 = icmp eq i32 %0, -2147483647
;   %46 = and i32 %30, -539068481
;   %47 = select i1 %45, i32 %46, i32 %30
;   %48 = and i32 %39, 1073741823
;   %49 = select i1 %45, i32 %48, i32 %39
;   %50 = icmp eq i32 %0, -2147483640
;   %51 = and i32 %28, -530
;   %52 = select i1 %50, i32 %51, i32 %28
;   %53 = zext i32 %52 to i64
;   %54 = trunc i64 %53 to i32
;   %55 = insertvalue { i32, i32, i32, i32 } poison, i32 %54, 0
;   %56 = insertvalue { i32, i32, i32, i32 } %55, i32 %44, 1
;   %57 = insertvalue { i32, i32, i32, i32 } %56, i32 %47, 2
;   %58 = insertvalue { i32, i32, i32, i32 } %57, i32 %49, 3
;   %59 = extractvalue { i32, i32, i32, i32 } %58, 0
;   ret i32 %59
; }
