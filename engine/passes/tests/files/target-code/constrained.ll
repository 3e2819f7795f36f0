; Volatile accesses hold a constrained operation between the calls around it.
; passes: target-code

declare i32 @fesetround(i32)

define double @third() strictfp {
  call i32 @fesetround(i32 2048) strictfp
  %third = call double @llvm.experimental.constrained.fdiv.f64(double 1.0, double 3.0, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call i32 @fesetround(i32 0) strictfp
  ret double %third
}

define i1 @signalling(float %a, float %b) strictfp {
  %less = call i1 @llvm.experimental.constrained.fcmps.f32(float %a, float %b, metadata !"olt", metadata !"fpexcept.strict") strictfp
  ret i1 %less
}

; ---- expected on x86_64
;
; define double @third() strictfp {
; entry:
;   %0 = alloca [16 x i8], align 16
;   %1 = call i32 @fesetround(i32 2048)
;   store volatile double 1.0, ptr %0, align 16
;   %2 = load volatile double, ptr %0, align 16
;   %3 = fdiv double %2, 3.0
;   store volatile double %3, ptr %0, align 16
;   %4 = call i32 @fesetround(i32 0)
;   ret double %3
; }
;
; define i1 @signalling(float %0, float %1) strictfp {
; entry:
;   %2 = alloca [16 x i8], align 16
;   store volatile float %0, ptr %2, align 16
;   %3 = load volatile float, ptr %2, align 16
;   %4 = fcmp uno float %3, %1
;   %5 = select i1 %4, float 0x7FF0000000000000, float 0.0
;   %6 = fsub float %5, %5
;   store volatile float %6, ptr %2, align 16
;   %7 = fcmp olt float %3, %1
;   store volatile i1 %7, ptr %2, align 16
;   ret i1 %7
; }
