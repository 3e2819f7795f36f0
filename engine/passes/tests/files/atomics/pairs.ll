; 128 bits are exchanged by machine code.
; passes: atomics
; targets: x86_64 aarch64

define { i128, i1 } @exchange(ptr %at, i128 %expected, i128 %new) "target-features"="+cx16" {
  %outcome = cmpxchg ptr %at, i128 %expected, i128 %new seq_cst seq_cst
  ret { i128, i1 } %outcome
}

define i32 @main() "target-features"="+cx16" {
  %at = alloca i128, align 16
  store atomic i128 u0xffffffffffffffff, ptr %at seq_cst, align 16
  %before = atomicrmw add ptr %at, i128 6 seq_cst
  %failure = call { i128, i1 } @exchange(ptr %at, i128 5, i128 0)
  %found = extractvalue { i128, i1 } %failure, 0
  %success = call { i128, i1 } @exchange(ptr %at, i128 %found, i128 u0x70000000000000003)
  %failed = extractvalue { i128, i1 } %failure, 1
  %succeeded = extractvalue { i128, i1 } %success, 1
  %after = load atomic i128, ptr %at seq_cst, align 16
  %upper = lshr i128 %after, 60
  %mixed = add i128 %upper, %found
  %status = trunc i128 %mixed to i32
  %is_right = icmp ugt i1 %succeeded, %failed
  %result = select i1 %is_right, i32 %status, i32 1
  ret i32 %result
}

; ---- expected on x86_64
;
; define { i128, i1 } @exchange(ptr %0, i128 %1, i128 %2) "target-features"="+cx16" {
; entry:
;   %3 = alloca [16 x i8], align 16
;   store i128 %1, ptr %3, align 16
;   %4 = lshr i128 %2, 64
;   %5 = trunc i128 %2 to i64
;   %6 = trunc i128 %4 to i64
;   call void asm sideeffect ".byte 0x49, 0x89, 0xdb, 0x48, 0x89, 0xd3, 0x48, 0x8b, 0x06, 0x48, 0x8b, 0x56, 0x08, 0xf0, 0x48, 0x0f, 0xc7, 0x0f, 0x4c, 0x89, 0xdb, 0x48, 0x89, 0x06, 0x48, 0x89, 0x56, 0x08", "{rdi},{rsi},{rdx},{rcx},~{rax},~{rdi},~{rsi},~{rdx},~{rcx},~{r8},~{r9},~{r10},~{r11},~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},~{st},~{st(1)},~{st(2)},~{st(3)},~{st(4)},~{st(5)},~{st(6)},~{st(7)},~{fpsr},~{flags},~{memory}"(ptr %0, ptr %3, i64 %5, i64 %6)
;   %7 = load i128, ptr %3, align 16
;   %8 = icmp eq i128 %7, %1
;   %9 = insertvalue { i128, i1 } poison, i128 %7, 0
;   %10 = insertvalue { i128, i1 } %9, i1 %8, 1
;   ret { i128, i1 } %10
; }

; ---- expected on aarch64
;
; define { i128, i1 } @exchange(ptr %0, i128 %1, i128 %2) "target-features"="+cx16" {
; entry:
;   %3 = alloca [16 x i8], align 16
;   store i128 %1, ptr %3, align 16
;   %4 = lshr i128 %2, 64
;   %5 = trunc i128 %2 to i64
;   %6 = trunc i128 %4 to i64
;   call void asm sideeffect ".byte 0x24, 0x14, 0x40, 0xa9, 0x06, 0x9c, 0x7f, 0xc8, 0xdf, 0x00, 0x04, 0xeb, 0xe0, 0x00, 0x45, 0xfa, 0x48, 0x00, 0x86, 0x9a, 0x69, 0x00, 0x87, 0x9a, 0x08, 0xa4, 0x2a, 0xc8, 0x4a, 0xff, 0xff, 0x35, 0x26, 0x1c, 0x00, 0xa9", "{x0},{x1},{x2},{x3},~{x0},~{x1},~{x2},~{x3},~{x4},~{x5},~{x6},~{x7},~{x8},~{x9},~{x10},~{x11},~{x12},~{x13},~{x14},~{x15},~{x16},~{x17},~{v0},~{v1},~{v2},~{v3},~{v4},~{v5},~{v6},~{v7},~{v16},~{v17},~{v18},~{v19},~{v20},~{v21},~{v22},~{v23},~{v24},~{v25},~{v26},~{v27},~{v28},~{v29},~{v30},~{v31},~{cc},~{memory}"(ptr %0, ptr %3, i64 %5, i64 %6)
;   %7 = load i128, ptr %3, align 16
;   %8 = icmp eq i128 %7, %1
;   %9 = insertvalue { i128, i1 } poison, i128 %7, 0
;   %10 = insertvalue { i128, i1 } %9, i1 %8, 1
;   ret { i128, i1 } %10
; }
