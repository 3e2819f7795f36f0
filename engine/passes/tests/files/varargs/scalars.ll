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

; ---- expected on x86_64
;
; define i32 @next_int(ptr %0) {
; entry:
;   %1 = getelementptr i8, ptr %0, i64 8
;   %2 = load ptr, ptr %1, align 8
;   %3 = getelementptr i8, ptr %2, i64 8
;   %4 = load i32, ptr %0, align 4
;   %5 = icmp ule i32 %4, 40
;   %6 = add i32 %4, 8
;   %7 = select i1 %5, i32 %6, i32 %4
;   store i32 %7, ptr %0, align 4
;   %8 = getelementptr i8, ptr %0, i64 16
;   %9 = load ptr, ptr %8, align 8
;   %10 = getelementptr i8, ptr %9, i32 %4
;   %11 = select i1 %5, ptr %10, ptr %2
;   %12 = select i1 %5, ptr %2, ptr %3
;   store ptr %12, ptr %1, align 8
;   %13 = load i32, ptr %11, align 8
;   ret i32 %13
; }
;
; define double @next_double(ptr %0) {
; entry:
;   %1 = getelementptr i8, ptr %0, i64 8
;   %2 = load ptr, ptr %1, align 8
;   %3 = getelementptr i8, ptr %2, i64 8
;   %4 = getelementptr i8, ptr %0, i64 4
;   %5 = load i32, ptr %4, align 4
;   %6 = icmp ule i32 %5, 160
;   %7 = add i32 %5, 16
;   %8 = select i1 %6, i32 %7, i32 %5
;   store i32 %8, ptr %4, align 4
;   %9 = getelementptr i8, ptr %0, i64 16
;   %10 = load ptr, ptr %9, align 8
;   %11 = getelementptr i8, ptr %10, i32 %5
;   %12 = select i1 %6, ptr %11, ptr %2
;   %13 = select i1 %6, ptr %2, ptr %3
;   store ptr %13, ptr %1, align 8
;   %14 = load double, ptr %12, align 8
;   ret double %14
; }
;
; define void @copy(ptr %0, ptr %1) {
; entry:
;   call void @llvm.memcpy(ptr %0, ptr %1, i64 24, i1 false)
;   ret void
; }

; ---- expected on aarch64
;
; define i32 @next_int(ptr %0) {
; entry:
;   %1 = load ptr, ptr %0, align 8
;   %2 = getelementptr i8, ptr %1, i64 8
;   %3 = getelementptr i8, ptr %0, i64 24
;   %4 = load i32, ptr %3, align 4
;   %5 = icmp slt i32 %4, 0
;   %6 = add i32 %4, 8
;   %7 = select i1 %5, i32 %6, i32 %4
;   store i32 %7, ptr %3, align 4
;   %8 = getelementptr i8, ptr %0, i64 8
;   %9 = load ptr, ptr %8, align 8
;   %10 = getelementptr i8, ptr %9, i32 %4
;   %11 = select i1 %5, ptr %10, ptr %1
;   %12 = select i1 %5, ptr %1, ptr %2
;   store ptr %12, ptr %0, align 8
;   %13 = load i32, ptr %11, align 8
;   ret i32 %13
; }
;
; define double @next_double(ptr %0) {
; entry:
;   %1 = load ptr, ptr %0, align 8
;   %2 = getelementptr i8, ptr %1, i64 8
;   %3 = getelementptr i8, ptr %0, i64 28
;   %4 = load i32, ptr %3, align 4
;   %5 = icmp slt i32 %4, 0
;   %6 = add i32 %4, 16
;   %7 = select i1 %5, i32 %6, i32 %4
;   store i32 %7, ptr %3, align 4
;   %8 = getelementptr i8, ptr %0, i64 16
;   %9 = load ptr, ptr %8, align 8
;   %10 = getelementptr i8, ptr %9, i32 %4
;   %11 = select i1 %5, ptr %10, ptr %1
;   %12 = select i1 %5, ptr %1, ptr %2
;   store ptr %12, ptr %0, align 8
;   %13 = load double, ptr %11, align 8
;   ret double %13
; }
;
; define void @copy(ptr %0, ptr %1) {
; entry:
;   call void @llvm.memcpy(ptr %0, ptr %1, i64 32, i1 false)
;   ret void
; }
