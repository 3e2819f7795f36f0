; What the subset has stays, and the rest is built from it.
; passes: intrinsics

define i32 @rotate_stays(i32 %x, i32 %by) {
  %r = call i32 @llvm.fshl.i32(i32 %x, i32 %x, i32 %by)
  ret i32 %r
}

define i64 @funnel(i64 %high, i64 %low, i64 %by) {
  %fixed = call i64 @llvm.fshl.i64(i64 %high, i64 %low, i64 67)
  %r = call i64 @llvm.fshr.i64(i64 %fixed, i64 %low, i64 %by)
  ret i64 %r
}

define i8 @saturating(i8 %a, i8 %b) {
  %up = call i8 @llvm.uadd.sat.i8(i8 %a, i8 %b)
  %r = call i8 @llvm.ssub.sat.i8(i8 %up, i8 %b)
  ret i8 %r
}

define i24 @padded_to_a_register(i24 %x) {
  %r = call i24 @llvm.cttz.i24(i24 %x, i1 false)
  ret i24 %r
}

define i8 @three_way(i64 %a, i64 %b) {
  %r = call i8 @llvm.scmp.i8.i64(i64 %a, i64 %b)
  ret i8 %r
}

; ---- expected on x86_64
;
; define i64 @funnel(i64 %0, i64 %1, i64 %2) {
; entry:
;   %3 = shl i64 %0, 3
;   %4 = lshr i64 %1, 61
;   %5 = or i64 %3, %4
;   %6 = and i64 %2, 63
;   %7 = sub i64 63, %6
;   %8 = shl i64 %5, 1
;   %9 = lshr i64 %1, %6
;   %10 = shl i64 %8, %7
;   %11 = or i64 %9, %10
;   ret i64 %11
; }
;
; define i8 @saturating(i8 %0, i8 %1) {
; entry:
;   %2 = xor i8 %0, -1
;   %3 = call i8 @llvm.umin(i8 %1, i8 %2)
;   %4 = add i8 %0, %3
;   %5 = sub i8 %4, %1
;   %6 = xor i8 %4, %5
;   %7 = xor i8 %1, %4
;   %8 = and i8 %6, %7
;   %9 = icmp slt i8 %8, 0
;   %10 = ashr i8 %4, 7
;   %11 = xor i8 %10, 127
;   %12 = select i1 %9, i8 %11, i8 %5
;   ret i8 %12
; }
;
; define i24 @padded_to_a_register(i24 %0) {
; entry:
;   %1 = zext i24 %0 to i32
;   %2 = or i32 %1, -16777216
;   %3 = call i32 @llvm.cttz(i32 %2, i1 false)
;   %4 = trunc i32 %3 to i24
;   ret i24 %4
; }
;
; define i8 @three_way(i64 %0, i64 %1) {
; entry:
;   %2 = icmp sgt i64 %0, %1
;   %3 = zext i1 %2 to i8
;   %4 = icmp sgt i64 %1, %0
;   %5 = zext i1 %4 to i8
;   %6 = sub i8 %3, %5
;   ret i8 %6
; }
