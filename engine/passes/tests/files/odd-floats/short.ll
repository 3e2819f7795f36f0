; The 16-bit formats compute in `float`, and are rounded once.
; passes: odd-floats

define bfloat @sum(bfloat %a, bfloat %b) {
  %r = fadd bfloat %a, %b
  ret bfloat %r
}

define half @from_quad(fp128 %x) {
  %r = fptrunc fp128 %x to half
  ret half %r
}

define half @chosen(i1 %first, half %a) {
  %negated = fneg half %a
  %r = select i1 %first, half %negated, half 1.0
  ret half %r
}

; ---- expected on x86_64
;
; define bfloat @sum(bfloat %0, bfloat %1) {
; entry:
;   %2 = bitcast bfloat %0 to i16
;   %3 = zext i16 %2 to i32
;   %4 = shl i32 %3, 16
;   %5 = bitcast i32 %4 to float
;   %6 = bitcast bfloat %1 to i16
;   %7 = zext i16 %6 to i32
;   %8 = shl i32 %7, 16
;   %9 = bitcast i32 %8 to float
;   %10 = fadd float %5, %9
;   %11 = fpext float %10 to double
;   %12 = call i64 @__hotlink_short_round(double %11, i64 7, i64 127) nounwind
;   %13 = trunc i64 %12 to i16
;   %14 = bitcast i16 %13 to bfloat
;   ret bfloat %14
; }
;
; define half @from_quad(fp128 %0) {
; entry:
;   %1 = bitcast fp128 %0 to i128
;   %2 = and i128 %1, 1152921504606846975
;   %3 = add i128 %2, 1152921504606846975
;   %4 = or i128 %1, %3
;   %5 = and i128 %4, -1152921504606846976
;   %6 = bitcast i128 %5 to fp128
;   %7 = call double @__trunctfdf2(fp128 %6) nounwind
;   %8 = call i64 @__hotlink_short_round(double %7, i64 10, i64 15) nounwind
;   %9 = trunc i64 %8 to i16
;   %10 = bitcast i16 %9 to half
;   ret half %10
; }
;
; define half @chosen(i1 %0, half %1) {
; entry:
;   %2 = bitcast half %1 to i16
;   %3 = xor i16 %2, -32768
;   %4 = bitcast i16 %3 to half
;   %5 = select i1 %0, i16 %3, i16 15360
;   %6 = bitcast i16 %5 to half
;   ret half %6
; }
