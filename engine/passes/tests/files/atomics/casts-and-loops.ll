; Floats and vectors go as integers, and what has no instruction becomes a loop. The rest stays.
; passes: atomics

define float @copy_float(ptr %from, ptr %to) {
  %value = load atomic volatile float, ptr %from acquire, align 4
  store atomic float %value, ptr %to release, align 4
  %old = atomicrmw xchg ptr %from, float 2.0 seq_cst
  ret float %old
}

define ptr @stays(ptr %at, ptr %new) {
  %sum = atomicrmw nand ptr %at, i16 1 monotonic
  %old = atomicrmw xchg ptr %at, ptr %new seq_cst
  ret ptr %old
}

define <2 x float> @add_vector(ptr %at, <2 x float> %more) {
  %old = atomicrmw fadd ptr %at, <2 x float> %more acq_rel
  ret <2 x float> %old
}

define i8 @main.wrapping(i8 %start, i8 %limit) {
  %at = alloca i8
  store i8 %start, ptr %at
  %a = atomicrmw uinc_wrap ptr %at, i8 %limit seq_cst
  %b = atomicrmw udec_wrap ptr %at, i8 %limit seq_cst
  %c = atomicrmw udec_wrap ptr %at, i8 %limit seq_cst
  %d = atomicrmw usub_cond ptr %at, i8 3 seq_cst
  %e = atomicrmw usub_sat ptr %at, i8 2 seq_cst
  %f = load i8, ptr %at
  %printed = call i32 (ptr, ...) @printf(ptr @integers, i8 zeroext %b, i8 zeroext %c, i8 zeroext %d, i8 zeroext %e, i8 zeroext %f)
  ret i8 %f
}

define i32 @main() {
  %at = alloca double
  store double 1.0, ptr %at
  %a = atomicrmw fadd ptr %at, double 2.5 seq_cst
  %b = atomicrmw fsub ptr %at, double 0.25 seq_cst
  %c = atomicrmw fmax ptr %at, double 0x7FF8000000000000 seq_cst
  %d = atomicrmw fmin ptr %at, double 2.0 seq_cst
  %e = atomicrmw fmaximum ptr %at, double 7.0 seq_cst
  %f = load double, ptr %at
  %printed = call i32 (ptr, ...) @printf(ptr @floats, double %b, double %c, double %d, double %e, double %f)
  %w = call i8 @main.wrapping(i8 0, i8 9)
  %x = call i8 @main.wrapping(i8 9, i8 9)
  %y = call i8 @main.wrapping(i8 200, i8 0)
  %z = call i8 @main.wrapping(i8 3, i8 255)
  ret i32 0
}

@floats = constant [16 x i8] c"%g %g %g %g %g\0A\00"
@integers = constant [16 x i8] c"%d %d %d %d %d\0A\00"

declare i32 @printf(ptr, ...)

; ---- expected on x86_64
;
; define float @copy_float(ptr %0, ptr %1) {
; entry:
;   %2 = load atomic volatile i32, ptr %0 acquire, align 4
;   %3 = bitcast i32 %2 to float
;   %4 = bitcast float %3 to i32
;   store atomic i32 %4, ptr %1 release, align 4
;   %5 = bitcast float 2.0 to i32
;   %6 = atomicrmw xchg ptr %0, i32 %5 seq_cst, align 4
;   %7 = bitcast i32 %6 to float
;   ret float %7
; }
;
; define <2 x float> @add_vector(ptr %0, <2 x float> %1) {
; entry:
;   %2 = load atomic i64, ptr %0 monotonic, align 8
;   br label %block1
;
; block1:
;   %3 = phi i64 [ %2, %entry ], [ %8, %block1 ]
;   %4 = bitcast i64 %3 to <2 x float>
;   %5 = fadd <2 x float> %4, %1
;   %6 = bitcast <2 x float> %5 to i64
;   %7 = cmpxchg ptr %0, i64 %3, i64 %6 acq_rel acquire, align 8
;   %8 = extractvalue { i64, i1 } %7, 0
;   %9 = extractvalue { i64, i1 } %7, 1
;   br i1 %9, label %block2, label %block1
;
; block2:
;   ret <2 x float> %4
; }
