; Spare bits are set only for an operation that reads them, and memory is touched only where the value lies.
; passes: odd-integers

define void @never_masked(ptr %at, i32 %x) {
  %old = load i24, ptr %at, align 4
  %half = lshr i24 %old, 1
  %short = trunc i32 %x to i24
  %new = mul i24 %half, %short
  store i24 %new, ptr %at, align 4
  ret void
}

define i32 @triangle(i32 %n) {
  %wide = zext i32 %n to i33
  %next = add nuw i33 %wide, 1
  %product = mul i33 %wide, %next
  %half = lshr i33 %product, 1
  %r = trunc i33 %half to i32
  ret i32 %r
}

define signext i5 @at_the_boundary(i5 signext %a) {
  %r = sdiv i5 %a, -3
  ret i5 %r
}

; Were the operand poison, its spare bits could be anything.
define i32 @frozen(i32 %x) {
  %maybe = trunc nuw i32 %x to i20
  %fixed = freeze i20 %maybe
  %r = zext i20 %fixed to i32
  ret i32 %r
}

define void @odd_size(ptr %at, i24 %size) {
  call void @llvm.memset.p0.i24(ptr %at, i8 0, i24 %size, i1 false)
  ret void
}

define i1 @bits_as_numbers(i1 %a, i1 %b) {
  %r = icmp slt i1 %a, %b
  ret i1 %r
}

; ---- expected on x86_64
;
; define void @never_masked(ptr %0, i32 %1) {
; entry:
;   %2 = load i16, ptr %0, align 4
;   %3 = getelementptr i8, ptr %0, i64 2
;   %4 = load i8, ptr %3, align 2
;   %5 = zext i16 %2 to i32
;   %6 = zext i8 %4 to i32
;   %7 = shl i32 %6, 16
;   %8 = or i32 %5, %7
;   %9 = lshr i32 %8, 1
;   %10 = mul i32 %9, %1
;   %11 = trunc i32 %10 to i16
;   store i16 %11, ptr %0, align 4
;   %12 = lshr i32 %10, 16
;   %13 = trunc i32 %12 to i8
;   %14 = getelementptr i8, ptr %0, i64 2
;   store i8 %13, ptr %14, align 2
;   ret void
; }
;
; define i32 @triangle(i32 %0) {
; entry:
;   %1 = zext i32 %0 to i64
;   %2 = add i64 %1, 1
;   %3 = mul i64 %1, %2
;   %4 = and i64 %3, 8589934591
;   %5 = lshr i64 %4, 1
;   %6 = trunc i64 %5 to i32
;   ret i32 %6
; }
;
; define signext i5 @at_the_boundary(i5 signext %0) {
; entry:
;   %1 = zext i5 %0 to i8
;   %2 = shl i8 %1, 3
;   %3 = ashr i8 %2, 3
;   %4 = sdiv i8 %3, -3
;   %5 = trunc i8 %4 to i5
;   ret i5 %5
; }
;
; define i32 @frozen(i32 %0) {
; entry:
;   %1 = freeze i32 %0
;   %2 = and i32 %1, 1048575
;   ret i32 %2
; }
;
; define void @odd_size(ptr %0, i24 %1) {
; entry:
;   %2 = zext i24 %1 to i32
;   %3 = zext i32 %2 to i64
;   call void @llvm.memset(ptr %0, i8 0, i64 %3, i1 false)
;   ret void
; }
;
; define i1 @bits_as_numbers(i1 %0, i1 %1) {
; entry:
;   %2 = sext i1 %0 to i8
;   %3 = sext i1 %1 to i8
;   %4 = icmp slt i8 %2, %3
;   ret i1 %4
; }
