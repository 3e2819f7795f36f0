; prints: hello, 42

@format = private constant [11 x i8] c"hello, %d\0A\00"

declare i32 @printf(ptr, ...)

define internal i32 @answer(i32 %half) {
  %whole = mul i32 %half, 2
  ret i32 %whole
}

define i32 @main() {
  %answer = call i32 @answer(i32 21)
  call i32 (ptr, ...) @printf(ptr @format, i32 %answer)
  ret i32 0
}
