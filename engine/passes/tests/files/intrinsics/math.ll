; The name of a libm function, and whether `fmuladd` fuses, depend on the target.
; passes: intrinsics
; targets: x86_64 aarch64

define fp128 @by_format(half %h, fp128 %q) {
  %short = frem half %h, %h
  %long = fpext half %short to fp128
  %r = call fp128 @llvm.pow.f128(fp128 %q, fp128 %long)
  ret fp128 %r
}

define double @multiply_add(double %a, double %b, double %c) {
  %r = call double @llvm.fmuladd.f64(double %a, double %b, double %c)
  ret double %r
}

define double @multiply_add_with_fma(double %a, double %b, double %c) "target-features"="+avx2,+fma" {
  %r = call double @llvm.fmuladd.f64(double %a, double %b, double %c)
  ret double %r
}

define float @least(float %a, float %b) {
  %exact = call float @llvm.minnum.f32(float %a, float %b)
  %r = call nnan float @llvm.minnum.f32(float %exact, float %b)
  ret float %r
}

define i1 @is_finite(double %x) {
  %r = call i1 @llvm.is.fpclass.f64(double %x, i32 504)
  ret i1 %r
}

; ---- expected on x86_64
;
; define fp128 @by_format(half %0, fp128 %1) {
; entry:
;   %2 = fpext half %0 to float
;   %3 = fpext half %0 to float
;   %4 = call float @fmodf(float %2, float %3) nounwind
;   %5 = fptrunc float %4 to half
;   %6 = fpext half %5 to fp128
;   %7 = call fp128 @powf128(fp128 %1, fp128 %6) nounwind
;   ret fp128 %7
; }
;
; define double @multiply_add(double %0, double %1, double %2) {
; entry:
;   %3 = fmul double %0, %1
;   %4 = fadd double %3, %2
;   ret double %4
; }
;
; define double @multiply_add_with_fma(double %0, double %1, double %2) "target-features"="+avx2,+fma" {
; entry:
;   %3 = call double @llvm.fma(double %0, double %1, double %2)
;   ret double %3
; }
;
; define float @least(float %0, float %1) {
; entry:
;   %2 = fcmp uno float %0, %0
;   %3 = select i1 %2, float %1, float %0
;   %4 = fcmp uno float %1, %1
;   %5 = select i1 %4, float %0, float %1
;   %6 = call float @llvm.minimum(float %3, float %5)
;   %7 = call float @llvm.minimum(float %6, float %1)
;   ret float %7
; }
;
; define i1 @is_finite(double %0) {
; entry:
;   %1 = bitcast double %0 to i64
;   %2 = and i64 %1, 9223372036854775807
;   %3 = icmp ult i64 %2, 9218868437227405312
;   ret i1 %3
; }

; ---- expected on aarch64
;
; define fp128 @by_format(half %0, fp128 %1) {
; entry:
;   %2 = fpext half %0 to float
;   %3 = fpext half %0 to float
;   %4 = call float @fmodf(float %2, float %3) nounwind
;   %5 = fptrunc float %4 to half
;   %6 = fpext half %5 to fp128
;   %7 = call fp128 @powl(fp128 %1, fp128 %6) nounwind
;   ret fp128 %7
; }
;
; define double @multiply_add(double %0, double %1, double %2) {
; entry:
;   %3 = call double @llvm.fma(double %0, double %1, double %2)
;   ret double %3
; }
;
; define double @multiply_add_with_fma(double %0, double %1, double %2) "target-features"="+avx2,+fma" {
; entry:
;   %3 = call double @llvm.fma(double %0, double %1, double %2)
;   ret double %3
; }
;
; define float @least(float %0, float %1) {
; entry:
;   %2 = fcmp uno float %0, %0
;   %3 = select i1 %2, float %1, float %0
;   %4 = fcmp uno float %1, %1
;   %5 = select i1 %4, float %0, float %1
;   %6 = call float @llvm.minimum(float %3, float %5)
;   %7 = call float @llvm.minimum(float %6, float %1)
;   ret float %7
; }
;
; define i1 @is_finite(double %0) {
; entry:
;   %1 = bitcast double %0 to i64
;   %2 = and i64 %1, 9223372036854775807
;   %3 = icmp ult i64 %2, 9218868437227405312
;   ret i1 %3
; }
