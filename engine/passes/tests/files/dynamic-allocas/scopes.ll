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
