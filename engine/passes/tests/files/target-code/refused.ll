; What is not understood is named, and never guessed at.
; passes: target-code
; targets: x86_64 aarch64

define i64 @unknown_instruction(i64 %a) {
  %result = call i64 asm "nop\0Afrobnicate $0", "=r,0"(i64 %a)
  ret i64 %result
}

define i64 @register_of_the_caller() {
  %result = call i64 asm "mov %rbx, $0", "=r"()
  ret i64 %result
}

define ptr @stack_pointer() {
  %result = call ptr asm "", "={sp}"()
  ret ptr %result
}

define i128 @pair_of_registers(i64 %a) {
  %result = call i128 asm "mulq $1", "=A,{ax}"(i64 %a)
  ret i128 %result
}

define <1 x i64> @mmx(<1 x i64> %a) {
  %result = call <1 x i64> @llvm.x86.ssse3.pshuf.b(<1 x i64> %a, <1 x i64> %a)
  ret <1 x i64> %result
}

define <8 x i16> @wrong_arguments(<8 x i16> %a) {
  %result = call <8 x i16> @llvm.x86.sse2.pmulh.w(<8 x i16> %a)
  ret <8 x i16> %result
}

define <8 x i16> @wrong_types(<8 x i16> %a, <4 x float> %b) {
  %result = call <8 x i16> @llvm.aarch64.neon.uhadd.v8i16(<8 x i16> %a, <4 x float> %b)
  ret <8 x i16> %result
}

; ---- expected on x86_64
;
; @unknown_instruction is refused: the inline assembly "nop\nfrobnicate $0" with the constraints "=r,0" is not supported
;
; @register_of_the_caller is refused: the inline assembly "mov %rbx, $0" with the constraints "=r" is not supported
;
; @stack_pointer is refused: the inline assembly "" with the constraints "={sp}" is not supported
;
; @pair_of_registers is refused: the inline assembly "mulq $1" with the constraints "=A,{ax}" is not supported
;
; @mmx is refused: the intrinsic `llvm.x86.ssse3.pshuf.b` is not supported
;
; @wrong_arguments is refused: the intrinsic `llvm.x86.sse2.pmulh.w` with these types and arguments is not supported
;
; @wrong_types is refused: the intrinsic `llvm.aarch64.neon.uhadd.v8i16` is not supported

; ---- expected on aarch64
;
; @unknown_instruction is refused: the inline assembly "nop\nfrobnicate $0" with the constraints "=r,0" is not supported
;
; @register_of_the_caller is refused: the inline assembly "mov %rbx, $0" with the constraints "=r" is not supported
;
; @stack_pointer is refused: the inline assembly "" with the constraints "={sp}" is not supported
;
; @pair_of_registers is refused: the inline assembly "mulq $1" with the constraints "=A,{ax}" is not supported
;
; @mmx is refused: the intrinsic `llvm.x86.ssse3.pshuf.b` is not supported
;
; @wrong_arguments is refused: the intrinsic `llvm.x86.sse2.pmulh.w` is not supported
;
; @wrong_types is refused: the operands must have the result's type: `%2 = and <8 x i16> %0, %1` in `%entry`
