; passes: vectors

define float @sum_in_order(<4 x float> %a) {
  %sum = call float @llvm.vector.reduce.fadd.v4f32(float 0.0, <4 x float> %a)
  ret float %sum
}

define float @sum_in_any_order(<4 x float> %a) {
  %sum = call reassoc float @llvm.vector.reduce.fadd.v4f32(float 0.0, <4 x float> %a)
  ret float %sum
}

define <2 x i64> @masked_load(ptr %at, <2 x i64> %a) {
  %mask = icmp slt <2 x i64> %a, zeroinitializer
  %loaded = call <2 x i64> @llvm.masked.load.v2i64.p0(ptr align 8 %at, <2 x i1> %mask, <2 x i64> %a)
  ret <2 x i64> %loaded
}

define void @masked_bits(ptr %at, <8 x i1> %mask) {
  call void @llvm.masked.store.v8i1.p0(<8 x i1> %mask, ptr align 1 %at, <8 x i1> %mask)
  ret void
}

; ---- expected on x86_64
;
; define float @sum_in_order(<4 x float> %0) {
; entry:
;   %1 = extractelement <4 x float> %0, i32 0
;   %2 = fadd float 0.0, %1
;   %3 = extractelement <4 x float> %0, i32 1
;   %4 = fadd float %2, %3
;   %5 = extractelement <4 x float> %0, i32 2
;   %6 = fadd float %4, %5
;   %7 = extractelement <4 x float> %0, i32 3
;   %8 = fadd float %6, %7
;   ret float %8
; }
;
; define float @sum_in_any_order(<4 x float> %0) {
; entry:
;   %1 = shufflevector <4 x float> %0, <4 x float> %0, <4 x i32> <i32 2, i32 3, i32 2, i32 3>
;   %2 = fadd <4 x float> %0, %1
;   %3 = extractelement <4 x float> %2, i32 0
;   %4 = extractelement <4 x float> %2, i32 1
;   %5 = fadd float %3, %4
;   %6 = fadd float 0.0, %5
;   ret float %6
; }
;
; define <2 x i64> @masked_load(ptr %0, <2 x i64> %1) {
; entry:
;   %2 = alloca [8 x i8], align 8
;   %3 = icmp slt <2 x i64> %1, zeroinitializer
;   %4 = sext <2 x i1> %3 to <2 x i64>
;   %5 = extractelement <2 x i64> %4, i32 0
;   %6 = trunc i64 %5 to i1
;   %7 = select i1 %6, ptr %0, ptr %2
;   %8 = load i64, ptr %7, align 1
;   %9 = insertelement <2 x i64> zeroinitializer, i64 %8, i32 0
;   %10 = extractelement <2 x i64> %4, i32 1
;   %11 = trunc i64 %10 to i1
;   %12 = getelementptr i8, ptr %0, i64 8
;   %13 = select i1 %11, ptr %12, ptr %2
;   %14 = load i64, ptr %13, align 1
;   %15 = insertelement <2 x i64> %9, i64 %14, i32 1
;   %16 = select <2 x i1> %3, <2 x i64> %15, <2 x i64> %1
;   ret <2 x i64> %16
; }
;
; @masked_bits is refused: a masked operation on elements that do not fill their bytes is not supported
