; Intrinsics that give a pair are expanded, unless the subset or libm has them.
; passes: aggregates

define { i32, i1 } @stays(i32 %a, i32 %b) {
  %result = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %a, i32 %b)
  ret { i32, i1 } %result
}

define { i128, i1 } @wide(i128 %a, i128 %b) {
  %result = call { i128, i1 } @llvm.smul.with.overflow.i128(i128 %a, i128 %b)
  ret { i128, i1 } %result
}

define <4 x i1> @vector(<4 x i32> %a, <4 x i32> %b) {
  %result = call { <4 x i32>, <4 x i1> } @llvm.ssub.with.overflow.v4i32(<4 x i32> %a, <4 x i32> %b)
  %overflow = extractvalue { <4 x i32>, <4 x i1> } %result, 1
  ret <4 x i1> %overflow
}

define <2 x i32> @exponents(<2 x double> %x) {
  %result = call { <2 x double>, <2 x i32> } @llvm.frexp.v2f64.v2i32(<2 x double> %x)
  %exponents = extractvalue { <2 x double>, <2 x i32> } %result, 1
  ret <2 x i32> %exponents
}

define <2 x i8> @odd_lanes(<4 x i8> %x) {
  %result = call { <2 x i8>, <2 x i8> } @llvm.vector.deinterleave2.v4i8(<4 x i8> %x)
  %odd = extractvalue { <2 x i8>, <2 x i8> } %result, 1
  ret <2 x i8> %odd
}

; Prints all six operations for every pair of three-bit numbers.
define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %upper = lshr i32 %i, 3
  %a = trunc i32 %i to i3
  %b = trunc i32 %upper to i3
  %sadd = call { i3, i1 } @llvm.sadd.with.overflow.i3(i3 %a, i3 %b)
  %uadd = call { i3, i1 } @llvm.uadd.with.overflow.i3(i3 %a, i3 %b)
  %ssub = call { i3, i1 } @llvm.ssub.with.overflow.i3(i3 %a, i3 %b)
  %usub = call { i3, i1 } @llvm.usub.with.overflow.i3(i3 %a, i3 %b)
  %smul = call { i3, i1 } @llvm.smul.with.overflow.i3(i3 %a, i3 %b)
  %umul = call { i3, i1 } @llvm.umul.with.overflow.i3(i3 %a, i3 %b)
  call void @main.print({ i3, i1 } %sadd)
  call void @main.print({ i3, i1 } %uadd)
  call void @main.print({ i3, i1 } %ssub)
  call void @main.print({ i3, i1 } %usub)
  call void @main.print({ i3, i1 } %smul)
  call void @main.print({ i3, i1 } %umul)
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 64
  br i1 %done, label %exit, label %loop
exit:
  ret i32 0
}

define void @main.print({ i3, i1 } %pair) {
  %result = extractvalue { i3, i1 } %pair, 0
  %overflow = extractvalue { i3, i1 } %pair, 1
  %result.wide = zext i3 %result to i32
  %overflow.wide = zext i1 %overflow to i32
  %printed = call i32 (ptr, ...) @printf(ptr @format, i32 %result.wide, i32 %overflow.wide)
  ret void
}

@format = constant [7 x i8] c"%d %d\0A\00"

declare i32 @printf(ptr, ...)

; ---- expected on x86_64
;
; define { i128, i1 } @wide(i128 %0, i128 %1) {
; entry:
;   %2 = sext i128 %0 to i256
;   %3 = sext i128 %1 to i256
;   %4 = mul i256 %2, %3
;   %5 = trunc i256 %4 to i128
;   %6 = sext i128 %5 to i256
;   %7 = icmp ne i256 %6, %4
;   %8 = insertvalue { i128, i1 } poison, i128 %5, 0
;   %9 = insertvalue { i128, i1 } %8, i1 %7, 1
;   ret { i128, i1 } %9
; }
;
; define <4 x i1> @vector(<4 x i32> %0, <4 x i32> %1) {
; entry:
;   %2 = sub <4 x i32> %0, %1
;   %3 = icmp sgt <4 x i32> %2, %0
;   %4 = icmp slt <4 x i32> %1, splat (i32 0)
;   %5 = xor <4 x i1> %3, %4
;   ret <4 x i1> %5
; }
;
; define <2 x i32> @exponents(<2 x double> %0) {
; entry:
;   %1 = extractelement <2 x double> %0, i32 0
;   %2 = call { double, i32 } @llvm.frexp(double %1)
;   %3 = extractvalue { double, i32 } %2, 0
;   %4 = insertelement <2 x double> poison, double %3, i32 0
;   %5 = extractvalue { double, i32 } %2, 1
;   %6 = insertelement <2 x i32> poison, i32 %5, i32 0
;   %7 = extractelement <2 x double> %0, i32 1
;   %8 = call { double, i32 } @llvm.frexp(double %7)
;   %9 = extractvalue { double, i32 } %8, 0
;   %10 = insertelement <2 x double> %4, double %9, i32 1
;   %11 = extractvalue { double, i32 } %8, 1
;   %12 = insertelement <2 x i32> %6, i32 %11, i32 1
;   ret <2 x i32> %12
; }
;
; define <2 x i8> @odd_lanes(<4 x i8> %0) {
; entry:
;   %1 = shufflevector <4 x i8> %0, <4 x i8> %0, <2 x i32> <i32 0, i32 2>
;   %2 = shufflevector <4 x i8> %0, <4 x i8> %0, <2 x i32> <i32 1, i32 3>
;   ret <2 x i8> %2
; }
