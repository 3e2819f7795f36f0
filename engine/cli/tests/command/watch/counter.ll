; Answers each byte of its input with a line: what `value` returns, and how many came before.
@format = private constant [7 x i8] c"%d %d\0A\00"
@count = global i32 0

declare i32 @value()
declare i32 @getchar()
declare i32 @dprintf(i32, ptr, ...)

define i32 @main() {
entry:
  br label %read
read:
  %byte = call i32 @getchar()
  %ended = icmp slt i32 %byte, 0
  br i1 %ended, label %end, label %answer
answer:
  %value = call i32 @value()
  %count = atomicrmw add ptr @count, i32 1 monotonic
  call i32 (i32, ptr, ...) @dprintf(i32 1, ptr @format, i32 %value, i32 %count)
  br label %read
end:
  ret i32 7
}
