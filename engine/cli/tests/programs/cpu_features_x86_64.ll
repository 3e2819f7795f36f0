; However a program asks, it sees none of the extensions that cannot be compiled, and still sees SSE2.
; only: x86_64
; not built: the engine stands between it and the system
; prints: 0 0 0 0 0 0 0
; prints: 4000000 10

@__cpu_model = external dso_local global { i32, i32, i32, i32 }
@__cpu_features2 = external dso_local global [3 x i32]
@hidden = private constant [23 x i8] c"%x %x %x %x %x %x %lx\0A\00"
@shown = private constant [7 x i8] c"%x %x\0A\00"

declare i32 @printf(ptr, ...)
declare i64 @llvm.x86.xgetbv(i32)

; Some bits of eax, ebx, ecx or edx.
define i32 @ask(i32 %leaf, i32 %subleaf, i64 %register, i32 %bits) noinline {
  %all = call { i32, i32, i32, i32 } asm "cpuid", "={ax},={bx},={cx},={dx},0,2"(i32 %leaf, i32 %subleaf)
  %registers = alloca { i32, i32, i32, i32 }
  store { i32, i32, i32, i32 } %all, ptr %registers
  %at = getelementptr i32, ptr %registers, i64 %register
  %word = load i32, ptr %at
  %answer = and i32 %word, %bits
  ret i32 %answer
}

define i32 @main() {
  %avx512 = call i32 @ask(i32 7, i32 0, i64 1, i32 u0xdc230000)
  %pku_gfni = call i32 @ask(i32 7, i32 0, i64 2, i32 u0x108)
  %newer = call i32 @ask(i32 7, i32 1, i64 0, i32 -1)
  %sse4a = call i32 @ask(i32 u0x80000001, i32 5, i64 2, i32 u0x40)
  %first = load i32, ptr getelementptr (i32, ptr @__cpu_model, i64 3)
  %builtin_sse4a_avx512 = and i32 %first, u0x8800
  %third = load i32, ptr getelementptr (i32, ptr @__cpu_features2, i64 1)
  %builtin_pku_xsaves = and i32 %third, u0x100001
  %state = call i64 @llvm.x86.xgetbv(i32 0)
  %more_state = and i64 %state, -8
  call i32 (ptr, ...) @printf(ptr @hidden, i32 %avx512, i32 %pku_gfni, i32 %newer, i32 %sse4a,
                              i32 %builtin_sse4a_avx512, i32 %builtin_pku_xsaves, i64 %more_state)
  %sse2 = call i32 @ask(i32 1, i32 0, i64 3, i32 u0x4000000)
  %builtin_sse2 = and i32 %first, u0x10
  call i32 (ptr, ...) @printf(ptr @shown, i32 %sse2, i32 %builtin_sse2)
  ret i32 0
}
