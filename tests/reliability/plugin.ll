; Something of each kind that takes memory of its own. `VERSION` stands for a number.

@calls = global i32 0
@large = global [200000 x i8] zeroinitializer
@own = thread_local global [1000 x i32] zeroinitializer
@errno = external thread_local global i32
@table = constant [2 x ptr] [ptr @version, ptr @large]

declare i32 @atexit(ptr)

define internal void @goodbye() {
  ret void
}

define i32 @version() noinline {
  ret i32 VERSION
}

; Gives the version. All that can fail comes before it counts the call.
define i32 @run() {
  %function = load volatile ptr, ptr @table
  %version = call i32 %function()
  store i32 %version, ptr @own
  store i32 0, ptr @errno
  %before = load i32, ptr @calls
  %after = add i32 %before, 1
  store i32 %after, ptr @calls
  ret i32 %version
}

define i32 @register() {
  %status = call i32 @atexit(ptr @goodbye)
  ret i32 %status
}
