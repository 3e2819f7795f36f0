; `printf` is in no module, so it comes from the process.

@printed = internal global i64 0
@number = private constant [5 x i8] c"%ld \00"
@summary = private constant [23 x i8] c"\0A%ld primes up to %ld\0A\00"

declare i32 @printf(ptr, ...)

define void @print_number(i64 %n) {
  %before = load i64, ptr @printed
  %after = add i64 %before, 1
  store i64 %after, ptr @printed
  call i32 (ptr, ...) @printf(ptr @number, i64 %n)
  ret void
}

define void @print_summary(i64 %limit) {
  %count = load i64, ptr @printed
  call i32 (ptr, ...) @printf(ptr @summary, i64 %count, i64 %limit)
  ret void
}
