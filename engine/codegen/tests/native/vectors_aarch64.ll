; The instructions of aarch64 that the subset has by name, and machine code that takes vectors.
; targets: aarch64

@input = external global i8
@output = external global i8

define void @own.test.addp_v16i8() #0 {
  %a = load <16 x i8>, ptr @input
  %b = load <16 x i8>, ptr getelementptr (i8, ptr @input, i64 16)
  %result = call <16 x i8> @llvm.aarch64.neon.addp.v16i8(<16 x i8> %a, <16 x i8> %b)
  store <16 x i8> %result, ptr @output
  ret void
}

define void @own.test.addp_v8i16() #0 {
  %a = load <8 x i16>, ptr @input
  %b = load <8 x i16>, ptr getelementptr (i8, ptr @input, i64 16)
  %result = call <8 x i16> @llvm.aarch64.neon.addp.v8i16(<8 x i16> %a, <8 x i16> %b)
  store <8 x i16> %result, ptr @output
  ret void
}

define void @own.test.addp_v4i32() #0 {
  %a = load <4 x i32>, ptr @input
  %b = load <4 x i32>, ptr getelementptr (i8, ptr @input, i64 16)
  %result = call <4 x i32> @llvm.aarch64.neon.addp.v4i32(<4 x i32> %a, <4 x i32> %b)
  store <4 x i32> %result, ptr @output
  ret void
}

define void @own.test.urhadd_v16i8() #0 {
  %a = load <16 x i8>, ptr @input
  %b = load <16 x i8>, ptr getelementptr (i8, ptr @input, i64 16)
  %result = call <16 x i8> @llvm.aarch64.neon.urhadd.v16i8(<16 x i8> %a, <16 x i8> %b)
  store <16 x i8> %result, ptr @output
  ret void
}

define void @own.test.urhadd_v8i16() #0 {
  %a = load <8 x i16>, ptr @input
  %b = load <8 x i16>, ptr getelementptr (i8, ptr @input, i64 16)
  %result = call <8 x i16> @llvm.aarch64.neon.urhadd.v8i16(<8 x i16> %a, <8 x i16> %b)
  store <8 x i16> %result, ptr @output
  ret void
}

define void @own.test.sqrdmulh_v8i16() #0 {
  %a = load <8 x i16>, ptr @input
  %b = load <8 x i16>, ptr getelementptr (i8, ptr @input, i64 16)
  %result = call <8 x i16> @llvm.aarch64.neon.sqrdmulh.v8i16(<8 x i16> %a, <8 x i16> %b)
  store <8 x i16> %result, ptr @output
  ret void
}

define void @own.test.sqrdmulh_v4i32() #0 {
  %a = load <4 x i32>, ptr @input
  %b = load <4 x i32>, ptr getelementptr (i8, ptr @input, i64 16)
  %result = call <4 x i32> @llvm.aarch64.neon.sqrdmulh.v4i32(<4 x i32> %a, <4 x i32> %b)
  store <4 x i32> %result, ptr @output
  ret void
}

; The code is `bsl v0.16b, v1.16b, v2.16b`. Its operands are still needed afterwards.
define void @own.test.machine_code() {
  %a = load <8 x i16>, ptr @input
  %b = load <4 x i32>, ptr getelementptr (i8, ptr @input, i64 16)
  %c = load <16 x i8>, ptr getelementptr (i8, ptr @input, i64 32)
  %result = call <4 x i32> asm ".byte 0x20, 0x1c, 0x62, 0x6e", "={v0},{v0},{v1},{v2}"(<16 x i8> %c, <8 x i16> %a, <4 x i32> %b)
  %sum = add <4 x i32> %result, %b
  store <4 x i32> %sum, ptr @output
  store <16 x i8> %c, ptr getelementptr (i8, ptr @output, i64 16)
  ret void
}

attributes #0 = { "target-features"="+neon" }
