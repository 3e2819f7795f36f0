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
;   %2 = alloca [256 x i8], align 16
;   %3 = alloca [8 x i8], align 8
;   store i64 0, ptr %1, align 8
;   store i64 0, ptr %3, align 8
;   %4 = load i64, ptr %3, align 8
;   %5 = sub i64 256, %4
;   %6 = icmp ule i64 %0, %5
;   br i1 %6, label %block1, label %block2
;
; block1:
;   %7 = getelementptr i8, ptr %2, i64 %4
;   %8 = add i64 %4, %0
;   %9 = add i64 %8, 15
;   %10 = and i64 %9, -16
;   store i64 %10, ptr %3, align 8
;   br label %block3
;
; block2:
;   %11 = call ptr @__hotlink_stack_allocate(ptr %1, i64 %0) nounwind
;   br label %block3
;
; block3:
;   %12 = phi ptr [ %7, %block1 ], [ %11, %block2 ]
;   invoke void @may_throw(ptr %12) to label %block4 unwind label %block7
;
; block4:
;   %13 = load i64, ptr %1, align 8
;   %14 = icmp ne i64 %13, 0
;   br i1 %14, label %block5, label %block6
;
; block5:
;   call void @__hotlink_stack_release(ptr %1, i64 0) nounwind
;   br label %block6
;
; block6:
;   ret void
;
; block7:
;   %15 = landingpad { ptr, i32 } cleanup
;   %16 = load i64, ptr %1, align 8
;   %17 = icmp ne i64 %16, 0
;   br i1 %17, label %block8, label %block9
;
; block8:
;   call void @__hotlink_stack_release(ptr %1, i64 0) nounwind
;   br label %block9
;
; block9:
;   resume { ptr, i32 } %15
; }
;
; define void @catches_only_some(i64 %0) personality ptr @__gxx_personality_v0 {
; entry:
;   %1 = alloca [24 x i8], align 8
;   %2 = alloca [256 x i8], align 16
;   %3 = alloca [8 x i8], align 8
;   store i64 0, ptr %1, align 8
;   store i64 0, ptr %3, align 8
;   %4 = load i64, ptr %3, align 8
;   %5 = sub i64 256, %4
;   %6 = icmp ule i64 %0, %5
;   br i1 %6, label %block1, label %block2
;
; block1:
;   %7 = getelementptr i8, ptr %2, i64 %4
;   %8 = add i64 %4, %0
;   %9 = add i64 %8, 15
;   %10 = and i64 %9, -16
;   store i64 %10, ptr %3, align 8
;   br label %block3
;
; block2:
;   %11 = call ptr @__hotlink_stack_allocate(ptr %1, i64 %0) nounwind
;   br label %block3
;
; block3:
;   %12 = phi ptr [ %7, %block1 ], [ %11, %block2 ]
;   invoke void @may_throw(ptr %12) to label %block4 unwind label %block7
;
; block4:
;   %13 = load i64, ptr %1, align 8
;   %14 = icmp ne i64 %13, 0
;   br i1 %14, label %block5, label %block6
;
; block5:
;   call void @__hotlink_stack_release(ptr %1, i64 0) nounwind
;   br label %block6
;
; block6:
;   ret void
;
; block7:
;   %15 = landingpad { ptr, i32 } cleanup catch ptr @_ZTIi
;   %16 = load i64, ptr %1, align 8
;   %17 = icmp ne i64 %16, 0
;   br i1 %17, label %block8, label %block9
;
; block8:
;   call void @__hotlink_stack_release(ptr %1, i64 0) nounwind
;   br label %block9
;
; block9:
;   resume { ptr, i32 } %15
; }
;
; define void @is_jumped_to(ptr %0, i64 %1) nounwind {
; entry:
;   %2 = alloca [24 x i8], align 8
;   %3 = alloca [256 x i8], align 16
;   %4 = alloca [8 x i8], align 8
;   store i64 0, ptr %2, align 8
;   store i64 0, ptr %4, align 8
;   %5 = load i64, ptr %2, align 8
;   %6 = load i64, ptr %4, align 8
;   %7 = shl i64 %5, 16
;   %8 = or i64 %7, %6
;   %9 = call i32 @_setjmp(ptr %0) returns_twice
;   %10 = and i64 %8, 65535
;   store i64 %10, ptr %4, align 8
;   %11 = lshr i64 %8, 16
;   call void @__hotlink_stack_release(ptr %2, i64 %11) nounwind
;   %12 = load i64, ptr %4, align 8
;   %13 = sub i64 256, %12
;   %14 = icmp ule i64 %1, %13
;   br i1 %14, label %block1, label %block2
;
; block1:
;   %15 = getelementptr i8, ptr %3, i64 %12
;   %16 = add i64 %12, %1
;   %17 = add i64 %16, 15
;   %18 = and i64 %17, -16
;   store i64 %18, ptr %4, align 8
;   br label %block3
;
; block2:
;   %19 = call ptr @__hotlink_stack_allocate(ptr %2, i64 %1) nounwind
;   br label %block3
;
; block3:
;   %20 = phi ptr [ %15, %block1 ], [ %19, %block2 ]
;   call void @may_throw(ptr %20)
;   %21 = load i64, ptr %2, align 8
;   %22 = icmp ne i64 %21, 0
;   br i1 %22, label %block4, label %block5
;
; block4:
;   call void @__hotlink_stack_release(ptr %2, i64 0) nounwind
;   br label %block5
;
; block5:
;   ret void
; }
