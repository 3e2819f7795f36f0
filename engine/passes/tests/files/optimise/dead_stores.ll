; Stores that nothing reads.
; passes: dead-stores dead-code

declare void @anything()

define void @overwritten(ptr %object) {
  store i16 1, ptr %object
  store i32 2, ptr %object
  ret void
}

define void @never_read(i64 %index) {
  %array = alloca [8 x i32]
  %at = getelementptr i32, ptr %array, i64 %index
  store i32 1, ptr %at
  ret void
}

define i32 @each_may_be_seen(ptr %object, ptr %other) {
  store i32 1, ptr %object
  call void @anything()
  store i32 2, ptr %object
  %seen = load i32, ptr %other
  store volatile i32 3, ptr %object
  store i32 4, ptr %object
  store i8 5, ptr %object
  ret i32 %seen
}

; ---- expected on x86_64
;
; define void @overwritten(ptr %0) {
; entry:
;   store i32 2, ptr %0, align 4
;   ret void
; }
;
; define void @never_read(i64 %0) {
; entry:
;   ret void
; }
