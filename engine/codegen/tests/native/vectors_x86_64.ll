; The instructions of x86-64 that the subset has by name, and machine code that takes vectors.
; targets: x86_64

@input = external global i8
@output = external global i8

define void @own.test.pmadd_ub_sw_128() #0 {
  %a = load <16 x i8>, ptr @input
  %b = load <16 x i8>, ptr getelementptr (i8, ptr @input, i64 16)
  %result = call <8 x i16> @llvm.x86.ssse3.pmadd.ub.sw.128(<16 x i8> %a, <16 x i8> %b)
  store <8 x i16> %result, ptr @output
  ret void
}

define void @own.test.pmul_hr_sw_128() #0 {
  %a = load <8 x i16>, ptr @input
  %b = load <8 x i16>, ptr getelementptr (i8, ptr @input, i64 16)
  %result = call <8 x i16> @llvm.x86.ssse3.pmul.hr.sw.128(<8 x i16> %a, <8 x i16> %b)
  store <8 x i16> %result, ptr @output
  ret void
}

define void @own.test.phadd_w_128() #0 {
  %a = load <8 x i16>, ptr @input
  %b = load <8 x i16>, ptr getelementptr (i8, ptr @input, i64 16)
  %result = call <8 x i16> @llvm.x86.ssse3.phadd.w.128(<8 x i16> %a, <8 x i16> %b)
  store <8 x i16> %result, ptr @output
  ret void
}

define void @own.test.phadd_d_128() #0 {
  %a = load <4 x i32>, ptr @input
  %b = load <4 x i32>, ptr getelementptr (i8, ptr @input, i64 16)
  %result = call <4 x i32> @llvm.x86.ssse3.phadd.d.128(<4 x i32> %a, <4 x i32> %b)
  store <4 x i32> %result, ptr @output
  ret void
}

; The code is `psubb xmm0, xmm1; pxor xmm0, xmm2`. Its operands are still needed afterwards.
define void @own.test.machine_code() {
  %a = load <8 x i16>, ptr @input
  %b = load <4 x i32>, ptr getelementptr (i8, ptr @input, i64 16)
  %c = load <16 x i8>, ptr getelementptr (i8, ptr @input, i64 32)
  %result = call <4 x i32> asm ".byte 0x66, 0x0f, 0xf8, 0xc1, 0x66, 0x0f, 0xef, 0xc2", "={xmm0},{xmm0},{xmm1},{xmm2}"(<16 x i8> %c, <8 x i16> %a, <4 x i32> %b)
  %sum = add <4 x i32> %result, %b
  store <4 x i32> %sum, ptr @output
  store <16 x i8> %c, ptr getelementptr (i8, ptr @output, i64 16)
  ret void
}

attributes #0 = { "target-features"="+ssse3" }
