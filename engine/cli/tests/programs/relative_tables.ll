; Tables of 32-bit offsets, as in lookup tables and relative vtables, reach host functions however far away they are.
; prints: zero
; prints: one
; prints: from the program
; prints: from the host

@zero = private unnamed_addr constant [5 x i8] c"zero\00"
@one = private unnamed_addr constant [4 x i8] c"one\00"
@program = private constant [17 x i8] c"from the program\00"
@host = private constant [14 x i8] c"from the host\00"

@names = private unnamed_addr constant [2 x i32] [
  i32 trunc (i64 sub (i64 ptrtoint (ptr @zero to i64), i64 ptrtoint (ptr @names to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr @one to i64), i64 ptrtoint (ptr @names to i64)) to i32)
]

@methods = private unnamed_addr constant [2 x i32] [
  i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @say to i64), i64 ptrtoint (ptr @methods to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @puts to i64), i64 ptrtoint (ptr @methods to i64)) to i32)
]

declare i32 @puts(ptr)
declare ptr @llvm.load.relative.i32(ptr, i32)

define i32 @say(ptr %text) {
  %result = call i32 @puts(ptr %text)
  ret i32 %result
}

define void @show(i32 %offset) noinline {
  %name = call ptr @llvm.load.relative.i32(ptr @names, i32 %offset)
  call i32 @puts(ptr %name)
  ret void
}

define void @dispatch(i32 %offset, ptr %text) noinline {
  %method = call ptr @llvm.load.relative.i32(ptr @methods, i32 %offset)
  call i32 %method(ptr %text)
  ret void
}

define i32 @main() {
  call void @show(i32 0)
  call void @show(i32 4)
  call void @dispatch(i32 0, ptr @program)
  call void @dispatch(i32 4, ptr @host)
  ret i32 0
}
