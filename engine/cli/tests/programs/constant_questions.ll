; Unoptimised input gets the answers that an optimising compiler would give, from its first call on.
; prints: 1 1 0

@format = private constant [10 x i8] c"%d %d %d\0A\00"

declare i32 @printf(ptr, ...)
declare i1 @llvm.is.constant.i32(i32)

define internal i32 @is_known(i32 %x) inlinehint {
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  %wide = zext i1 %known to i32
  ret i32 %wide
}

define i32 @through_a_local() noinline {
  %local = alloca i32
  store i32 8, ptr %local
  %value = load i32, ptr %local
  %known = call i1 @llvm.is.constant.i32(i32 %value)
  %wide = zext i1 %known to i32
  ret i32 %wide
}

define i32 @through_a_call() noinline {
  %known = call i32 @is_known(i32 3)
  ret i32 %known
}

define i32 @main(i32 %argc) {
  %local = call i32 @through_a_local()
  %call = call i32 @through_a_call()
  %unknown = call i32 @is_known(i32 %argc)
  call i32 (ptr, ...) @printf(ptr @format, i32 %local, i32 %call, i32 %unknown)
  ret i32 0
}
