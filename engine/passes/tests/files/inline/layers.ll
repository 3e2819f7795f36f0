; Layers of tiny functions collapse, also where one of them is passed as a pointer.
; passes: inline

define internal ptr @field(ptr %this) {
  %slot = alloca ptr
  store ptr %this, ptr %slot
  %again = load ptr, ptr %slot
  %field = getelementptr i8, ptr %again, i64 4
  ret ptr %field
}

define internal void @set(ptr %this, i32 %x) {
  %field = call ptr @field(ptr %this)
  store i32 %x, ptr %field
  ret void
}

define internal i32 @get(ptr %this) {
  %field = call ptr @field(ptr %this)
  %x = load i32, ptr %field
  ret i32 %x
}

define internal i32 @apply(ptr %function, ptr %object) {
  %r = call i32 %function(ptr %object)
  ret i32 %r
}

define i32 @collapses(i32 %x) {
  %object = alloca { i32, i32 }
  call void @set(ptr %object, i32 %x)
  %r = call i32 @apply(ptr @get, ptr %object)
  ret i32 %r
}

define weak i32 @replaceable() {
  ret i32 1
}

define i32 @leaves_a_weak_callee() {
  %r = call i32 @replaceable()
  ret i32 %r
}

define i32 @main() {
  %r = call i32 @collapses(i32 42)
  ret i32 %r
}

; ---- expected on x86_64
;
; define internal ptr @field(ptr %0) {
; entry:
;   %1 = getelementptr i8, ptr %0, i64 4
;   ret ptr %1
; }
;
; define internal void @set(ptr %0, i32 %1) {
; entry:
;   %2 = getelementptr i8, ptr %0, i64 4
;   store i32 %1, ptr %2, align 4
;   ret void
; }
;
; define internal i32 @get(ptr %0) {
; entry:
;   %1 = getelementptr i8, ptr %0, i64 4
;   %2 = load i32, ptr %1, align 4
;   ret i32 %2
; }
;
; define i32 @collapses(i32 %0) {
; entry:
;   ret i32 %0
; }
