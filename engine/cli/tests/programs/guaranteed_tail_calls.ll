; Under `tailcc`, a call in tail position takes no stack, even if it passes more than its caller was given.
; prints: 8000000 1

@format = constant [9 x i8] c"%ld %ld\0A\00"
@next = global ptr @many
@first = global ptr null
@is_level = global i64 0

declare i32 @printf(ptr, ...)

define tailcc i64 @few(i64 %left, i64 %sum) noinline optnone {
  %frame = call ptr @llvm.frameaddress(i32 0)
  switch i64 %left, label %more [ i64 0, label %done  i64 999999, label %note ]
note:
  store ptr %frame, ptr @first
  %noted = tail call tailcc i64 @many(i64 %left, i64 %sum, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8)
  ret i64 %noted
more:
  %next = load ptr, ptr @next
  %result = musttail call tailcc i64 %next(i64 %left, i64 %sum, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8)
  ret i64 %result
done:
  %first = load ptr, ptr @first
  %is_level = icmp eq ptr %first, %frame
  store i1 %is_level, ptr @is_level
  ret i64 %sum
}

define tailcc i64 @many(i64 %left, i64 %sum, i64 %one, i64, i64, i64, i64, i64, i64, i64 %eight) noinline {
  %fewer = sub i64 %left, %one
  %more = add i64 %sum, %eight
  %result = tail call tailcc i64 @few(i64 %fewer, i64 %more)
  ret i64 %result
}

; It has not been given the room that a `tailcc` function may use, and so must not jump there.
define i64 @start() noinline {
  %sum = tail call tailcc i64 @few(i64 1000000, i64 0)
  ret i64 %sum
}

define i32 @main() {
  %sum = call i64 @start()
  %is_level = load i64, ptr @is_level
  call i32 (ptr, ...) @printf(ptr @format, i64 %sum, i64 %is_level)
  ret i32 0
}
