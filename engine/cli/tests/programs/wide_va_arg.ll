; `va_arg` of the types that take sixteen bytes, in registers and then on the stack. The results are kept in dynamic
; allocas, which a `longjmp` abandons.
; prints: 1 a 1 4 1
; prints: 2 b 2 8 2
; prints: 3 c 3 16 3
; prints: 4 d 4 32 4
; prints: 5 e 5 64 5

@format = constant [19 x i8] c"%d %lx %lx %g %lx\0A\00"

define void @print(ptr %buffer, i32 %rows, ...) {
entry:
  %list = alloca [4 x i64]
  call void @llvm.va_start.p0(ptr %list)
  br label %row
row:
  %i = phi i32 [ 0, %entry ], [ %next, %row ]
  %halves = alloca i128
  %wide = va_arg ptr %list, i128
  %int = va_arg ptr %list, i32
  %quad = va_arg ptr %list, fp128
  %vector = va_arg ptr %list, <2 x i64>
  store i128 %wide, ptr %halves
  %pair = load [2 x i64], ptr %halves
  %low = extractvalue [2 x i64] %pair, 0
  %high = extractvalue [2 x i64] %pair, 1
  %double = fptrunc fp128 %quad to double
  %lane = extractelement <2 x i64> %vector, i32 1
  %printed = call i32 (ptr, ...) @printf(ptr @format, i32 %int, i64 %low, i64 %high, double %double, i64 %lane)
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %rows
  br i1 %done, label %leave, label %row
leave:
  call void @_longjmp(ptr %buffer, i32 1)
  unreachable
}

define i32 @main() {
  %buffer = alloca [40 x i64], align 16
  %jumped = call i32 @_setjmp(ptr %buffer)
  %is_first = icmp eq i32 %jumped, 0
  br i1 %is_first, label %first, label %second
first:
  call void (ptr, i32, ...) @print(ptr %buffer, i32 5,
    i128 u0x1000000000000000a, i32 1, fp128 0xL00000000000000004001000000000000, <2 x i64> <i64 0, i64 1>,
    i128 u0x2000000000000000b, i32 2, fp128 0xL00000000000000004002000000000000, <2 x i64> <i64 0, i64 2>,
    i128 u0x3000000000000000c, i32 3, fp128 0xL00000000000000004003000000000000, <2 x i64> <i64 0, i64 3>,
    i128 u0x4000000000000000d, i32 4, fp128 0xL00000000000000004004000000000000, <2 x i64> <i64 0, i64 4>,
    i128 u0x5000000000000000e, i32 5, fp128 0xL00000000000000004005000000000000, <2 x i64> <i64 0, i64 5>)
  ret i32 1
second:
  ret i32 0
}

declare i32 @printf(ptr, ...)
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32)
declare void @llvm.va_start.p0(ptr)
