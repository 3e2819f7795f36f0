; Variadic calls and definitions. libc reads the `va_list`, so it has to be the platform's.

@input = external global i8
@output = external global i8

declare i32 @vsnprintf(ptr, i64, ptr, ptr)
declare void @llvm.va_start.p0(ptr)
declare void @peer.print(ptr, ...)
declare void @peer.print.late(i64, i64, i64, i64, i64, i64, i64, i64, double, i32, ptr, ...)
declare void @peer.forward(ptr, ...)

define void @own.print(ptr %format, ...) {
  %list = alloca [32 x i8], align 8
  call void @llvm.va_start.p0(ptr %list)
  call i32 @vsnprintf(ptr @output, i64 4096, ptr %format, ptr %list)
  ret void
}

; The named parameters already reach the stack.
define void @own.print.late(i64, i64, i64, i64, i64, i64, i64, i64, double, i32, ptr %format, ...) {
  %list = alloca [32 x i8], align 8
  call void @llvm.va_start.p0(ptr %list)
  call i32 @vsnprintf(ptr @output, i64 4096, ptr %format, ptr %list)
  ret void
}

define void @own.forward(ptr %format, ...) {
  musttail call void (ptr, ...) @peer.print(ptr %format, ...)
  ret void
}

; Writes "%x %a " so many times.
define void @own.format(ptr %text, i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr [6 x i8], ptr %text, i64 %index
  store [7 x i8] c"%x %a \00", ptr %at
  %next = add i64 %index, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @own.test.few() {
  %format = alloca [64 x i8]
  call void @own.format(ptr %format, i64 2)
  %i = load i32, ptr @input
  %d = load double, ptr @input
  call void (ptr, ...) @peer.print(ptr %format, i32 %i, double %d, i32 2, double 2.0)
  ret void
}

define void @own.test.indirect() {
  %format = alloca [64 x i8]
  call void @own.format(ptr %format, i64 1)
  %callee = freeze ptr @peer.print
  call void (ptr, ...) %callee(ptr %format, i32 1, double 1.0)
  ret void
}

define void @own.test.indirect.without.a.spare.register() {
  %format = alloca [64 x i8]
  call void @own.format(ptr %format, i64 10)
  %callee = freeze ptr @peer.forward
  call void (ptr, ...) %callee(ptr %format,
      i32 1, double 1.0, i32 2, double 2.0, i32 3, double 3.0, i32 4, double 4.0, i32 5, double 5.0,
      i32 6, double 6.0, i32 7, double 7.0, i32 8, double 8.0, i32 9, double 9.0, i32 10, double 10.0)
  ret void
}

define void @own.test.late() {
  %format = alloca [64 x i8]
  call void @own.format(ptr %format, i64 2)
  call void (i64, i64, i64, i64, i64, i64, i64, i64, double, i32, ptr, ...) @peer.print.late(
      i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, double 0.0, i32 0, ptr %format,
      i32 1, double 1.0, i32 2, double 2.0)
  ret void
}
