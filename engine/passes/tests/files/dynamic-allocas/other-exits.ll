; Blocks are also released when an exception passes, and when a call returns for the second time.
; passes: dynamic-allocas

@_ZTIi = external constant ptr

define void @unwinds(i64 %n) {
  %bytes = alloca i8, i64 %n
  call void @may_throw(ptr %bytes)
  ret void
}

define void @catches_only_some(i64 %n) personality ptr @__gxx_personality_v0 {
  %bytes = alloca i8, i64 %n
  invoke void @may_throw(ptr %bytes) to label %exit unwind label %handler
handler:
  %exception = landingpad { ptr, i32 } catch ptr @_ZTIi
  resume { ptr, i32 } %exception
exit:
  ret void
}

define void @is_jumped_to(ptr %buffer, i64 %n) nounwind {
  %jumped = call i32 @_setjmp(ptr %buffer)
  %bytes = alloca i8, i64 %n
  call void @may_throw(ptr %bytes)
  ret void
}

declare void @may_throw(ptr)
declare i32 @_setjmp(ptr) returns_twice
declare i32 @__gxx_personality_v0(...)

; ---- expected on x86_64
;
; define void @unwinds(i64 %0) personality ptr @__gcc_personality_v0 {
; entry:
;   %1 = alloca [24 x i8], align 8
;   store i64 0, ptr %1, align 8
;   %2 = call ptr @__hotlink_stack_allocate(ptr %1, i64 %0) nounwind
;   invoke void @may_throw(ptr %2) to label %block1 unwind label %block4
;
; block1:
;   %3 = load i64, ptr %1, align 8
;   %4 = icmp ne i64 %3, 0
;   br i1 %4, label %block2, label %block3
;
; block2:
;   call void @__hotlink_stack_release(ptr %1, i64 0) nounwind
;   br label %block3
;
; block3:
;   ret void
;
; block4:
;   %5 = landingpad { ptr, i32 } cleanup
;   %6 = load i64, ptr %1, align 8
;   %7 = icmp ne i64 %6, 0
;   br i1 %7, label %block5, label %block6
;
; block5:
;   call void @__hotlink_stack_release(ptr %1, i64 0) nounwind
;   br label %block6
;
; block6:
;   resume { ptr, i32 } %5
; }
;
; define void @catches_only_some(i64 %0) personality ptr @__gxx_personality_v0 {
; entry:
;   %1 = alloca [24 x i8], align 8
;   store i64 0, ptr %1, align 8
;   %2 = call ptr @__hotlink_stack_allocate(ptr %1, i64 %0) nounwind
;   invoke void @may_throw(ptr %2) to label %block1 unwind label %block4
;
; block1:
;   %3 = load i64, ptr %1, align 8
;   %4 = icmp ne i64 %3, 0
;   br i1 %4, label %block2, label %block3
;
; block2:
;   call void @__hotlink_stack_release(ptr %1, i64 0) nounwind
;   br label %block3
;
; block3:
;   ret void
;
; block4:
;   %5 = landingpad { ptr, i32 } cleanup catch ptr @_ZTIi
;   %6 = load i64, ptr %1, align 8
;   %7 = icmp ne i64 %6, 0
;   br i1 %7, label %block5, label %block6
;
; block5:
;   call void @__hotlink_stack_release(ptr %1, i64 0) nounwind
;   br label %block6
;
; block6:
;   resume { ptr, i32 } %5
; }
;
; define void @is_jumped_to(ptr %0, i64 %1) nounwind {
; entry:
;   %2 = alloca [24 x i8], align 8
;   store i64 0, ptr %2, align 8
;   %3 = load i64, ptr %2, align 8
;   %4 = call i32 @_setjmp(ptr %0) returns_twice
;   call void @__hotlink_stack_release(ptr %2, i64 %3) nounwind
;   %5 = call ptr @__hotlink_stack_allocate(ptr %2, i64 %1) nounwind
;   call void @may_throw(ptr %5)
;   %6 = load i64, ptr %2, align 8
;   %7 = icmp ne i64 %6, 0
;   br i1 %7, label %block1, label %block2
;
; block1:
;   call void @__hotlink_stack_release(ptr %2, i64 0) nounwind
;   br label %block2
;
; block2:
;   ret void
; }
