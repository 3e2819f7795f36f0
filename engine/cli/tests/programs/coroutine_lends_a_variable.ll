; A variable that is set before the frame exists moves to the frame if its address is given away later.
; prints: 1 2

@format = constant [7 x i8] c"%d %d\0A\00"

define ptr @lend(i32 %number, ptr %borrower) presplitcoroutine noinline {
entry:
  %variable = alloca i32
  store i32 %number, ptr %variable
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  store ptr %variable, ptr %borrower
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %end [ i8 0, label %free
                                 i8 1, label %free ]

free:
  %unused = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %unused)
  br label %end

end:
  call void @llvm.coro.end(ptr %handle, i1 false, token none)
  ret ptr %handle
}

define i32 @main() {
  %first.borrower = alloca ptr
  %second.borrower = alloca ptr
  %first = call ptr @lend(i32 1, ptr %first.borrower)
  %second = call ptr @lend(i32 2, ptr %second.borrower)
  %first.variable = load ptr, ptr %first.borrower
  %second.variable = load ptr, ptr %second.borrower
  %one = load i32, ptr %first.variable
  %two = load i32, ptr %second.variable
  call i32 (ptr, ...) @printf(ptr @format, i32 %one, i32 %two)
  call void @llvm.coro.destroy(ptr %first)
  call void @llvm.coro.destroy(ptr %second)
  ret i32 0
}

declare ptr @malloc(i64)
declare void @free(ptr)
declare i32 @printf(ptr, ...)
