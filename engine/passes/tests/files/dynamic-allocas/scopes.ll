; Allocas with a count, or outside the entry block, move to the side stack. Static ones stay.
; passes: dynamic-allocas

define i64 @in_a_loop(i32 %turns) nounwind {
entry:
  %static = alloca i64
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %mark = call ptr @llvm.stacksave.p0()
  %array = alloca i32, i32 %i
  %aligned = alloca i64, align 256
  store i32 %i, ptr %array
  %address = ptrtoint ptr %aligned to i64
  call void @llvm.stackrestore.p0(ptr %mark)
  %next = add i32 %i, 1
  %done = icmp eq i32 %i, %turns
  br i1 %done, label %exit, label %loop
exit:
  %misalignment = and i64 %address, 255
  ret i64 %misalignment
}

define i64 @before_a_tail_call(i32 %n) nounwind {
  %bytes = alloca i8, i32 %n
  %result = musttail call i64 @in_a_loop(i32 %n)
  ret i64 %result
}

define void @nothing_to_release() nounwind {
  %mark = call ptr @llvm.stacksave.p0()
  call void @llvm.stackrestore.p0(ptr %mark)
  ret void
}

define i32 @main() {
  %misalignment = call i64 @before_a_tail_call(i32 5000)
  %status = trunc i64 %misalignment to i32
  ret i32 %status
}

declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)

; ---- expected on x86_64
;
; define i64 @in_a_loop(i32 %0) nounwind {
; entry:
;   %1 = alloca [8 x i8], align 8
;   %2 = alloca [24 x i8], align 8
;   store i64 0, ptr %2, align 8
;   br label %block1
;
; block1:
;   %3 = phi i32 [ 1, %entry ], [ %17, %block1 ]
;   %4 = load i64, ptr %2, align 8
;   %5 = inttoptr i64 %4 to ptr
;   %6 = zext i32 %3 to i64
;   %7 = mul i64 %6, 4
;   %8 = call ptr @__hotlink_stack_allocate(ptr %2, i64 %7) nounwind
;   %9 = add i64 8, 240
;   %10 = call ptr @__hotlink_stack_allocate(ptr %2, i64 %9) nounwind
;   %11 = ptrtoint ptr %10 to i64
;   %12 = sub i64 0, %11
;   %13 = and i64 %12, 255
;   %14 = getelementptr i8, ptr %10, i64 %13
;   store i32 %3, ptr %8, align 4
;   %15 = ptrtoint ptr %14 to i64
;   %16 = ptrtoint ptr %5 to i64
;   call void @__hotlink_stack_release(ptr %2, i64 %16) nounwind
;   %17 = add i32 %3, 1
;   %18 = icmp eq i32 %3, %0
;   br i1 %18, label %block2, label %block1
;
; block2:
;   %19 = and i64 %15, 255
;   %20 = load i64, ptr %2, align 8
;   %21 = icmp ne i64 %20, 0
;   br i1 %21, label %block3, label %block4
;
; block3:
;   call void @__hotlink_stack_release(ptr %2, i64 0) nounwind
;   br label %block4
;
; block4:
;   ret i64 %19
; }
;
; define i64 @before_a_tail_call(i32 %0) nounwind {
; entry:
;   %1 = alloca [24 x i8], align 8
;   store i64 0, ptr %1, align 8
;   %2 = zext i32 %0 to i64
;   %3 = call ptr @__hotlink_stack_allocate(ptr %1, i64 %2) nounwind
;   %4 = load i64, ptr %1, align 8
;   %5 = icmp ne i64 %4, 0
;   br i1 %5, label %block1, label %block2
;
; block1:
;   call void @__hotlink_stack_release(ptr %1, i64 0) nounwind
;   br label %block2
;
; block2:
;   %6 = musttail call i64 @in_a_loop(i32 %0) nounwind
;   ret i64 %6
; }
;
; define void @nothing_to_release() nounwind {
; entry:
;   ret void
; }
