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
;   %3 = alloca [256 x i8], align 16
;   %4 = alloca [8 x i8], align 8
;   store i64 0, ptr %2, align 8
;   store i64 0, ptr %4, align 8
;   br label %block1
;
; block1:
;   %5 = phi i32 [ 1, %entry ], [ %42, %block9 ]
;   %6 = load i64, ptr %2, align 8
;   %7 = load i64, ptr %4, align 8
;   %8 = shl i64 %6, 16
;   %9 = or i64 %8, %7
;   %10 = inttoptr i64 %9 to ptr
;   %11 = zext i32 %5 to i64
;   %12 = mul i64 %11, 4
;   %13 = load i64, ptr %4, align 8
;   %14 = sub i64 256, %13
;   %15 = icmp ule i64 %12, %14
;   br i1 %15, label %block2, label %block3
;
; block2:
;   %16 = getelementptr i8, ptr %3, i64 %13
;   %17 = add i64 %13, %12
;   %18 = add i64 %17, 15
;   %19 = and i64 %18, -16
;   store i64 %19, ptr %4, align 8
;   br label %block4
;
; block3:
;   %20 = call ptr @__hotlink_stack_allocate(ptr %2, i64 %12) nounwind
;   br label %block4
;
; block4:
;   %21 = phi ptr [ %16, %block2 ], [ %20, %block3 ]
;   %22 = add i64 8, 240
;   %23 = load i64, ptr %4, align 8
;   %24 = sub i64 256, %23
;   %25 = icmp ule i64 %22, %24
;   br i1 %25, label %block5, label %block6
;
; block5:
;   %26 = getelementptr i8, ptr %3, i64 %23
;   %27 = add i64 %23, %22
;   %28 = add i64 %27, 15
;   %29 = and i64 %28, -16
;   store i64 %29, ptr %4, align 8
;   br label %block7
;
; block6:
;   %30 = call ptr @__hotlink_stack_allocate(ptr %2, i64 %22) nounwind
;   br label %block7
;
; block7:
;   %31 = phi ptr [ %26, %block5 ], [ %30, %block6 ]
;   %32 = ptrtoint ptr %31 to i64
;   %33 = sub i64 0, %32
;   %34 = and i64 %33, 255
;   %35 = getelementptr i8, ptr %31, i64 %34
;   store i32 %5, ptr %21, align 4
;   %36 = ptrtoint ptr %35 to i64
;   %37 = ptrtoint ptr %10 to i64
;   %38 = and i64 %37, 65535
;   store i64 %38, ptr %4, align 8
;   %39 = lshr i64 %37, 16
;   %40 = load i64, ptr %2, align 8
;   %41 = icmp ne i64 %40, %39
;   br i1 %41, label %block8, label %block9
;
; block8:
;   call void @__hotlink_stack_release(ptr %2, i64 %39) nounwind
;   br label %block9
;
; block9:
;   %42 = add i32 %5, 1
;   %43 = icmp eq i32 %5, %0
;   br i1 %43, label %block10, label %block1
;
; block10:
;   %44 = and i64 %36, 255
;   %45 = load i64, ptr %2, align 8
;   %46 = icmp ne i64 %45, 0
;   br i1 %46, label %block11, label %block12
;
; block11:
;   call void @__hotlink_stack_release(ptr %2, i64 0) nounwind
;   br label %block12
;
; block12:
;   ret i64 %44
; }
;
; define i64 @before_a_tail_call(i32 %0) nounwind {
; entry:
;   %1 = alloca [24 x i8], align 8
;   %2 = alloca [256 x i8], align 16
;   %3 = alloca [8 x i8], align 8
;   store i64 0, ptr %1, align 8
;   store i64 0, ptr %3, align 8
;   %4 = zext i32 %0 to i64
;   %5 = load i64, ptr %3, align 8
;   %6 = sub i64 256, %5
;   %7 = icmp ule i64 %4, %6
;   br i1 %7, label %block1, label %block2
;
; block1:
;   %8 = getelementptr i8, ptr %2, i64 %5
;   %9 = add i64 %5, %4
;   %10 = add i64 %9, 15
;   %11 = and i64 %10, -16
;   store i64 %11, ptr %3, align 8
;   br label %block3
;
; block2:
;   %12 = call ptr @__hotlink_stack_allocate(ptr %1, i64 %4) nounwind
;   br label %block3
;
; block3:
;   %13 = phi ptr [ %8, %block1 ], [ %12, %block2 ]
;   %14 = load i64, ptr %1, align 8
;   %15 = icmp ne i64 %14, 0
;   br i1 %15, label %block4, label %block5
;
; block4:
;   call void @__hotlink_stack_release(ptr %1, i64 0) nounwind
;   br label %block5
;
; block5:
;   %16 = musttail call i64 @in_a_loop(i32 %0) nounwind
;   ret i64 %16
; }
;
; define void @nothing_to_release() nounwind {
; entry:
;   ret void
; }
