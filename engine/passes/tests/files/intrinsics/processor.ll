; Frames are found by following frame pointers.
; passes: intrinsics
; targets: x86_64 aarch64

define ptr @callers_caller() {
  %r = call ptr @llvm.returnaddress(i32 1)
  ret ptr %r
}

define ptr @too_far_up() {
  %r = call ptr @llvm.frameaddress.p0(i32 2000000000)
  ret ptr %r
}

define void @flush(ptr %start, ptr %end) {
  call void @llvm.clear_cache(ptr %start, ptr %end)
  ret void
}

define i32 @rounding() {
  %r = call i32 @llvm.get.rounding()
  ret i32 %r
}

define i64 @other_register() {
  %r = call i64 @llvm.read_register.i64(metadata !0)
  ret i64 %r
}

!0 = !{!"r13"}

; ---- expected on x86_64
;
; define ptr @callers_caller() {
; entry:
;   %0 = call ptr @llvm.frameaddress(i32 0)
;   %1 = load ptr, ptr %0, align 8
;   %2 = getelementptr i8, ptr %1, i64 8
;   %3 = load ptr, ptr %2, align 8
;   ret ptr %3
; }
;
; @too_far_up is refused: a frame can be at most 1024 levels up
;
; define void @flush(ptr %0, ptr %1) {
; entry:
;   ret void
; }
;
; define i32 @rounding() {
; entry:
;   %0 = call i32 @fegetround() nounwind
;   %1 = lshr i32 %0, 10
;   %2 = shl i32 %1, 1
;   %3 = lshr i32 45, %2
;   %4 = and i32 %3, 3
;   ret i32 %4
; }
;
; @other_register is refused: reading the register `r13` is not supported

; ---- expected on aarch64
;
; define ptr @callers_caller() {
; entry:
;   %0 = call ptr @llvm.frameaddress(i32 0)
;   %1 = load ptr, ptr %0, align 8
;   %2 = getelementptr i8, ptr %1, i64 8
;   %3 = load ptr, ptr %2, align 8
;   ret ptr %3
; }
;
; @too_far_up is refused: a frame can be at most 1024 levels up
;
; define void @flush(ptr %0, ptr %1) {
; entry:
;   call void @__clear_cache(ptr %0, ptr %1) nounwind
;   ret void
; }
;
; define i32 @rounding() {
; entry:
;   %0 = call i32 @fegetround() nounwind
;   %1 = lshr i32 %0, 22
;   %2 = shl i32 %1, 1
;   %3 = lshr i32 57, %2
;   %4 = and i32 %3, 3
;   ret i32 %4
; }
;
; @other_register is refused: reading the register `r13` is not supported
