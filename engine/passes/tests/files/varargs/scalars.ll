; Arguments come from the saved registers until those run out, and then from the stack.
; passes: varargs
; targets: x86_64 aarch64

define i32 @next_int(ptr %list) {
  %value = va_arg ptr %list, i32
  ret i32 %value
}

define double @next_double(ptr %list) {
  %value = va_arg ptr %list, double
  ret double %value
}

define void @copy(ptr %to, ptr %from) {
  call void @llvm.va_copy.p0(ptr %to, ptr %from)
  call void @llvm.va_end.p0(ptr %from)
  ret void
}

define void @main.print(i32 %pairs, ...) {
entry:
  %first = alloca [4 x i64]
  %list = alloca [4 x i64]
  call void @llvm.va_start.p0(ptr %first)
  call void @copy(ptr %list, ptr %first)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %int = call i32 @next_int(ptr %list)
  %double = call double @next_double(ptr %list)
  %printed = call i32 (ptr, ...) @printf(ptr @format, i32 %int, double %double)
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %pairs
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define i32 @main() {
  call void (i32, ...) @main.print(i32 10, i32 1, double 1.5, i32 2, double 2.5, i32 3, double 3.5, i32 4, double 4.5,
    i32 5, double 5.5, i32 6, double 6.5, i32 7, double 7.5, i32 8, double 8.5, i32 9, double 9.5, i32 10, double 10.5)
  ret i32 0
}

@format = constant [7 x i8] c"%d %g\0A\00"

declare i32 @printf(ptr, ...)
declare void @llvm.va_start.p0(ptr)
declare void @llvm.va_copy.p0(ptr, ptr)
declare void @llvm.va_end.p0(ptr)
