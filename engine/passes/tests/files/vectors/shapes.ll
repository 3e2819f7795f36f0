; Wide vectors are split and short ones widened. Memory beyond a vector's own bytes is never touched.
; passes: vectors

define void @wide(ptr %at) {
  %a = load <8 x i32>, ptr %at, align 32
  %sum = add nsw <8 x i32> %a, splat (i32 1)
  store <8 x i32> %sum, ptr %at, align 32
  ret void
}

define void @three_floats(ptr %at) {
  %a = load <3 x float>, ptr %at, align 4
  %square = fmul <3 x float> %a, %a
  store volatile <3 x float> %square, ptr %at, align 4
  ret void
}

; The unused lanes would divide by zero.
define void @division(ptr %at) {
  %a = load <2 x i32>, ptr %at, align 4
  %quotient = udiv <2 x i32> <i32 100, i32 200>, %a
  store <2 x i32> %quotient, ptr %at, align 4
  ret void
}

define void @pointers(ptr %at, ptr %base) {
  %one = insertelement <2 x ptr> poison, ptr %base, i64 0
  %both = shufflevector <2 x ptr> %one, <2 x ptr> poison, <2 x i32> zeroinitializer
  %ends = getelementptr i32, <2 x ptr> %both, <2 x i64> <i64 1, i64 8>
  store <2 x ptr> %ends, ptr %at, align 8
  ret void
}

define void @addresses(ptr %at) {
  store <2 x ptr> <ptr @wide, ptr null>, ptr %at, align 8
  ret void
}

define i32 @widen_and_sum(ptr %at) {
  %bytes = load <4 x i8>, ptr %at, align 1
  %words = sext <4 x i8> %bytes to <4 x i32>
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %words)
  ret i32 %sum
}

define i16 @variable_lane(<8 x i16> %a, i32 %index) {
  %lane = extractelement <8 x i16> %a, i32 %index
  ret i16 %lane
}

; ---- expected on x86_64
;
; define void @wide(ptr %0) {
; entry:
;   %1 = load <4 x i32>, ptr %0, align 32
;   %2 = getelementptr i8, ptr %0, i64 16
;   %3 = load <4 x i32>, ptr %2, align 16
;   %4 = add <4 x i32> %1, splat (i32 1)
;   %5 = add <4 x i32> %3, splat (i32 1)
;   store <4 x i32> %4, ptr %0, align 32
;   %6 = getelementptr i8, ptr %0, i64 16
;   store <4 x i32> %5, ptr %6, align 16
;   ret void
; }
;
; define void @three_floats(ptr %0) {
; entry:
;   %1 = load i64, ptr %0, align 4
;   %2 = insertelement <2 x i64> zeroinitializer, i64 %1, i32 0
;   %3 = getelementptr i8, ptr %0, i64 8
;   %4 = load i32, ptr %3, align 4
;   %5 = bitcast <2 x i64> %2 to <4 x i32>
;   %6 = insertelement <4 x i32> %5, i32 %4, i32 2
;   %7 = bitcast <4 x i32> %6 to <4 x float>
;   %8 = fmul <4 x float> %7, %7
;   %9 = bitcast <4 x float> %8 to <2 x i64>
;   %10 = extractelement <2 x i64> %9, i32 0
;   store volatile i64 %10, ptr %0, align 4
;   %11 = bitcast <4 x float> %8 to <4 x i32>
;   %12 = extractelement <4 x i32> %11, i32 2
;   %13 = getelementptr i8, ptr %0, i64 8
;   store volatile i32 %12, ptr %13, align 4
;   ret void
; }
;
; define void @division(ptr %0) {
; entry:
;   %1 = load i64, ptr %0, align 4
;   %2 = insertelement <2 x i64> zeroinitializer, i64 %1, i32 0
;   %3 = bitcast <2 x i64> %2 to <4 x i32>
;   %4 = extractelement <4 x i32> %3, i32 0
;   %5 = udiv i32 100, %4
;   %6 = extractelement <4 x i32> %3, i32 1
;   %7 = udiv i32 200, %6
;   %8 = insertelement <4 x i32> zeroinitializer, i32 %5, i32 0
;   %9 = insertelement <4 x i32> %8, i32 %7, i32 1
;   %10 = bitcast <4 x i32> %9 to <2 x i64>
;   %11 = extractelement <2 x i64> %10, i32 0
;   store i64 %11, ptr %0, align 4
;   ret void
; }
;
; define void @pointers(ptr %0, ptr %1) {
; entry:
;   %2 = ptrtoint ptr %1 to i64
;   %3 = insertelement <2 x i64> zeroinitializer, i64 %2, i32 0
;   %4 = shufflevector <2 x i64> %3, <2 x i64> %3, <2 x i32> <i32 0, i32 0>
;   %5 = shl <2 x i64> <i64 1, i64 8>, splat (i64 2)
;   %6 = add <2 x i64> %4, %5
;   store <2 x i64> %6, ptr %0, align 8
;   ret void
; }
;
; define void @addresses(ptr %0) {
; entry:
;   %1 = ptrtoint ptr @wide to i64
;   %2 = insertelement <2 x i64> zeroinitializer, i64 %1, i32 0
;   store <2 x i64> %2, ptr %0, align 8
;   ret void
; }
;
; define i32 @widen_and_sum(ptr %0) {
; entry:
;   %1 = load i32, ptr %0, align 1
;   %2 = insertelement <4 x i32> zeroinitializer, i32 %1, i32 0
;   %3 = bitcast <4 x i32> %2 to <16 x i8>
;   %4 = shufflevector <16 x i8> %3, <16 x i8> %3, <16 x i32> <i32 0, i32 16, i32 1, i32 17, i32 2, i32 18, i32 3, i32 19, i32 4, i32 20, i32 5, i32 21, i32 6, i32 22, i32 7, i32 23>
;   %5 = bitcast <16 x i8> %4 to <8 x i16>
;   %6 = shufflevector <8 x i16> %5, <8 x i16> %5, <8 x i32> <i32 0, i32 8, i32 1, i32 9, i32 2, i32 10, i32 3, i32 11>
;   %7 = bitcast <8 x i16> %6 to <4 x i32>
;   %8 = ashr <4 x i32> %7, splat (i32 24)
;   %9 = shufflevector <4 x i32> %8, <4 x i32> %8, <4 x i32> <i32 2, i32 3, i32 2, i32 3>
;   %10 = add <4 x i32> %8, %9
;   %11 = extractelement <4 x i32> %10, i32 0
;   %12 = extractelement <4 x i32> %10, i32 1
;   %13 = add i32 %11, %12
;   ret i32 %13
; }
;
; define i16 @variable_lane(<8 x i16> %0, i32 %1) {
; entry:
;   %2 = alloca [16 x i8], align 16
;   store <8 x i16> %0, ptr %2, align 16
;   %3 = zext i32 %1 to i64
;   %4 = and i64 %3, 7
;   %5 = getelementptr [2 x i8], ptr %2, i64 %4
;   %6 = load i16, ptr %5, align 2
;   ret i16 %6
; }
