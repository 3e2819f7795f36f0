; With AVX, a 256-bit vector travels in one ymm register.
; targets: x86_64
; needs: avx

@input = external global i8
@output = external global i8

declare <8 x float> @peer.second(double, <4 x i64>, <8 x float>, <16 x i32>)

define <8 x float> @own.second(double %x, <4 x i64> %a, <8 x float> %b, <16 x i32> %c) #0 {
  store <4 x i64> %a, ptr getelementptr (i8, ptr @output, i64 32)
  store <16 x i32> %c, ptr getelementptr (i8, ptr @output, i64 64)
  store double %x, ptr getelementptr (i8, ptr @output, i64 128)
  ret <8 x float> %b
}

define void @own.test.ymm() #0 {
  %a = load <4 x i64>, ptr @input
  %b = load <8 x float>, ptr getelementptr (i8, ptr @input, i64 32)
  %c = load <16 x i32>, ptr getelementptr (i8, ptr @input, i64 64)
  %result = call <8 x float> @peer.second(double 1.0, <4 x i64> %a, <8 x float> %b, <16 x i32> %c)
  store <8 x float> %result, ptr @output
  ret void
}

attributes #0 = { "target-features"="+avx" }
