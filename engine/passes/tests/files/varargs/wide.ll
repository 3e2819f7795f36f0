; Sixteen bytes take a pair of registers, a vector register or an aligned place on the stack. Structs are refused.
; passes: varargs
; targets: x86_64 aarch64

define i128 @pair(ptr %list) {
  %value = va_arg ptr %list, i128
  ret i128 %value
}

define fp128 @quad(ptr %list) {
  %value = va_arg ptr %list, fp128
  ret fp128 %value
}

define { i64, double } @struct(ptr %list) {
  %value = va_arg ptr %list, { i64, double }
  ret { i64, double } %value
}

; ---- expected on x86_64
;
; define i128 @pair(ptr %0) {
; entry:
;   %1 = getelementptr i8, ptr %0, i64 8
;   %2 = load ptr, ptr %1, align 8
;   %3 = ptrtoint ptr %2 to i64
;   %4 = sub i64 0, %3
;   %5 = and i64 %4, 15
;   %6 = getelementptr i8, ptr %2, i64 %5
;   %7 = getelementptr i8, ptr %6, i64 16
;   %8 = load i32, ptr %0, align 4
;   %9 = icmp ule i32 %8, 32
;   %10 = add i32 %8, 16
;   %11 = select i1 %9, i32 %10, i32 %8
;   store i32 %11, ptr %0, align 4
;   %12 = getelementptr i8, ptr %0, i64 16
;   %13 = load ptr, ptr %12, align 8
;   %14 = getelementptr i8, ptr %13, i32 %8
;   %15 = select i1 %9, ptr %14, ptr %6
;   %16 = select i1 %9, ptr %2, ptr %7
;   store ptr %16, ptr %1, align 8
;   %17 = load i128, ptr %15, align 8
;   ret i128 %17
; }
;
; define fp128 @quad(ptr %0) {
; entry:
;   %1 = getelementptr i8, ptr %0, i64 8
;   %2 = load ptr, ptr %1, align 8
;   %3 = ptrtoint ptr %2 to i64
;   %4 = sub i64 0, %3
;   %5 = and i64 %4, 15
;   %6 = getelementptr i8, ptr %2, i64 %5
;   %7 = getelementptr i8, ptr %6, i64 16
;   %8 = getelementptr i8, ptr %0, i64 4
;   %9 = load i32, ptr %8, align 4
;   %10 = icmp ule i32 %9, 160
;   %11 = add i32 %9, 16
;   %12 = select i1 %10, i32 %11, i32 %9
;   store i32 %12, ptr %8, align 4
;   %13 = getelementptr i8, ptr %0, i64 16
;   %14 = load ptr, ptr %13, align 8
;   %15 = getelementptr i8, ptr %14, i32 %9
;   %16 = select i1 %10, ptr %15, ptr %6
;   %17 = select i1 %10, ptr %2, ptr %7
;   store ptr %17, ptr %1, align 8
;   %18 = load fp128, ptr %16, align 8
;   ret fp128 %18
; }
;
; @struct is refused: `va_arg` of a type that does not travel in one or two registers is not supported

; ---- expected on aarch64
;
; define i128 @pair(ptr %0) {
; entry:
;   %1 = load ptr, ptr %0, align 8
;   %2 = ptrtoint ptr %1 to i64
;   %3 = sub i64 0, %2
;   %4 = and i64 %3, 15
;   %5 = getelementptr i8, ptr %1, i64 %4
;   %6 = getelementptr i8, ptr %5, i64 16
;   %7 = getelementptr i8, ptr %0, i64 24
;   %8 = load i32, ptr %7, align 4
;   %9 = add i32 %8, 15
;   %10 = and i32 %9, -16
;   %11 = icmp slt i32 %10, 0
;   %12 = add i32 %10, 16
;   %13 = select i1 %11, i32 %12, i32 %10
;   store i32 %13, ptr %7, align 4
;   %14 = getelementptr i8, ptr %0, i64 8
;   %15 = load ptr, ptr %14, align 8
;   %16 = getelementptr i8, ptr %15, i32 %10
;   %17 = select i1 %11, ptr %16, ptr %5
;   %18 = select i1 %11, ptr %1, ptr %6
;   store ptr %18, ptr %0, align 8
;   %19 = load i128, ptr %17, align 8
;   ret i128 %19
; }
;
; define fp128 @quad(ptr %0) {
; entry:
;   %1 = load ptr, ptr %0, align 8
;   %2 = ptrtoint ptr %1 to i64
;   %3 = sub i64 0, %2
;   %4 = and i64 %3, 15
;   %5 = getelementptr i8, ptr %1, i64 %4
;   %6 = getelementptr i8, ptr %5, i64 16
;   %7 = getelementptr i8, ptr %0, i64 28
;   %8 = load i32, ptr %7, align 4
;   %9 = icmp slt i32 %8, 0
;   %10 = add i32 %8, 16
;   %11 = select i1 %9, i32 %10, i32 %8
;   store i32 %11, ptr %7, align 4
;   %12 = getelementptr i8, ptr %0, i64 16
;   %13 = load ptr, ptr %12, align 8
;   %14 = getelementptr i8, ptr %13, i32 %8
;   %15 = select i1 %9, ptr %14, ptr %5
;   %16 = select i1 %9, ptr %1, ptr %6
;   store ptr %16, ptr %0, align 8
;   %17 = load fp128, ptr %15, align 8
;   ret fp128 %17
; }
;
; @struct is refused: `va_arg` of a type that does not travel in one or two registers is not supported
