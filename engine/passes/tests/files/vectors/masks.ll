; A mask stays as wide as the comparison that made it, and becomes bits a register at a time.
; passes: vectors

define i32 @find_byte(ptr %at, i8 %byte) {
  %text = load <32 x i8>, ptr %at, align 1
  %one = insertelement <32 x i8> poison, i8 %byte, i64 0
  %all = shufflevector <32 x i8> %one, <32 x i8> poison, <32 x i32> zeroinitializer
  %equal = icmp eq <32 x i8> %text, %all
  %bits = bitcast <32 x i1> %equal to i32
  ret i32 %bits
}

define <4 x i32> @narrow_condition(<2 x double> %a, <4 x i32> %b) {
  %four = shufflevector <2 x double> %a, <2 x double> zeroinitializer, <4 x i32> <i32 0, i32 1, i32 1, i32 0>
  %negative = fcmp olt <4 x double> %four, zeroinitializer
  %chosen = select <4 x i1> %negative, <4 x i32> %b, <4 x i32> zeroinitializer
  ret <4 x i32> %chosen
}

define <8 x i16> @from_memory(ptr %at) {
  %mask = load <8 x i1>, ptr %at
  %lanes = sext <8 x i1> %mask to <8 x i16>
  ret <8 x i16> %lanes
}

; The mask's registers look like the result of the native conversion, but the lanes saturate at 1.
define i2 @saturate_to_bits(<2 x float> %a) {
  %mask = call <2 x i1> @llvm.fptoui.sat.v2i1.v2f32(<2 x float> %a)
  %bits = bitcast <2 x i1> %mask to i2
  ret i2 %bits
}

; ---- expected on x86_64
;
; define i32 @find_byte(ptr %0, i8 %1) {
; entry:
;   %2 = load <16 x i8>, ptr %0, align 1
;   %3 = getelementptr i8, ptr %0, i64 16
;   %4 = load <16 x i8>, ptr %3, align 1
;   %5 = insertelement <16 x i8> zeroinitializer, i8 %1, i32 0
;   %6 = shufflevector <16 x i8> %5, <16 x i8> %5, <16 x i32> <i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0>
;   %7 = icmp eq <16 x i8> %2, %6
;   %8 = icmp eq <16 x i8> %4, %6
;   %9 = bitcast <16 x i1> %7 to i16
;   %10 = bitcast <16 x i1> %8 to i16
;   %11 = zext i16 %9 to i32
;   %12 = zext i16 %10 to i32
;   %13 = shl i32 %12, 16
;   %14 = or i32 %11, %13
;   ret i32 %14
; }
;
; define <4 x i32> @narrow_condition(<2 x double> %0, <4 x i32> %1) {
; entry:
;   %2 = shufflevector <2 x double> %0, <2 x double> %0, <2 x i32> <i32 1, i32 0>
;   %3 = fcmp olt <2 x double> %0, zeroinitializer
;   %4 = sext <2 x i1> %3 to <2 x i64>
;   %5 = fcmp olt <2 x double> %2, zeroinitializer
;   %6 = sext <2 x i1> %5 to <2 x i64>
;   %7 = bitcast <2 x i64> %4 to <4 x i32>
;   %8 = bitcast <2 x i64> %6 to <4 x i32>
;   %9 = shufflevector <4 x i32> %7, <4 x i32> %8, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
;   %10 = icmp slt <4 x i32> %9, zeroinitializer
;   %11 = select <4 x i1> %10, <4 x i32> %1, <4 x i32> zeroinitializer
;   ret <4 x i32> %11
; }
;
; define <8 x i16> @from_memory(ptr %0) {
; entry:
;   %1 = load i8, ptr %0, align 1
;   %2 = zext i8 %1 to i16
;   %3 = insertelement <8 x i16> zeroinitializer, i16 %2, i32 0
;   %4 = bitcast <8 x i16> %3 to <16 x i8>
;   %5 = shufflevector <16 x i8> %4, <16 x i8> %4, <16 x i32> <i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0>
;   %6 = bitcast <16 x i8> %5 to <8 x i16>
;   %7 = and <8 x i16> %6, <i16 1, i16 2, i16 4, i16 8, i16 16, i16 32, i16 64, i16 128>
;   %8 = icmp eq <8 x i16> %7, <i16 1, i16 2, i16 4, i16 8, i16 16, i16 32, i16 64, i16 128>
;   %9 = sext <8 x i1> %8 to <8 x i16>
;   ret <8 x i16> %9
; }
;
; define i2 @saturate_to_bits(<2 x float> %0) {
; entry:
;   %1 = bitcast <2 x float> %0 to double
;   %2 = insertelement <2 x double> zeroinitializer, double %1, i32 0
;   %3 = bitcast <2 x double> %2 to <4 x float>
;   %4 = extractelement <4 x float> %3, i32 0
;   %5 = fptoui float %4 to i1
;   %6 = extractelement <4 x float> %3, i32 1
;   %7 = fptoui float %6 to i1
;   %8 = sext i1 %5 to i64
;   %9 = insertelement <2 x i64> zeroinitializer, i64 %8, i32 0
;   %10 = sext i1 %7 to i64
;   %11 = insertelement <2 x i64> %9, i64 %10, i32 1
;   %12 = fcmp ogt <4 x float> %3, zeroinitializer
;   %13 = sext <4 x i1> %12 to <4 x i32>
;   %14 = fcmp oge <4 x float> %3, splat (float 2.0)
;   %15 = sext <4 x i1> %14 to <4 x i32>
;   %16 = shufflevector <4 x i32> %13, <4 x i32> %13, <4 x i32> <i32 0, i32 4, i32 1, i32 5>
;   %17 = bitcast <4 x i32> %16 to <2 x i64>
;   %18 = icmp slt <2 x i64> %17, zeroinitializer
;   %19 = select <2 x i1> %18, <2 x i64> %11, <2 x i64> zeroinitializer
;   %20 = shufflevector <4 x i32> %15, <4 x i32> %15, <4 x i32> <i32 0, i32 4, i32 1, i32 5>
;   %21 = bitcast <4 x i32> %20 to <2 x i64>
;   %22 = icmp slt <2 x i64> %21, zeroinitializer
;   %23 = select <2 x i1> %22, <2 x i64> splat (i64 -1), <2 x i64> %19
;   %24 = icmp slt <2 x i64> %23, zeroinitializer
;   %25 = bitcast <2 x i1> %24 to i2
;   ret i2 %25
; }
