; Functions and variables lie where LLVM would put them, since its optimiser relies on that.

@between = global i8 1
@long = global [17 x i8] zeroinitializer
@again = global i8 1
@longer = global [18 x i8] zeroinitializer
@pair = global { i8, i8 } { i8 1, i8 2 }
@pairs = global [2 x { i8 }] zeroinitializer
@byte = global i8 1, section "tight", align 1
@word = global i64 2, section "tight", align 1
@__start_tight = external global i8
@__stop_tight = external global i8

define i32 @plain() {
  ret i32 1
}

define i32 @by_16() align 16 {
  ret i32 2
}

define i32 @by_64() align 64 {
  ret i32 4
}

define i32 @also_by_64() align 64 {
  ret i32 8
}

define i32 @by_page() align 4096 {
  ret i32 16
}

declare void @abort()

define void @expect(ptr %address, i64 %mask) noinline optnone {
  %number = ptrtoint ptr %address to i64
  %rest = and i64 %number, %mask
  %is_aligned = icmp eq i64 %rest, 0
  br i1 %is_aligned, label %good, label %bad
bad:
  call void @abort()
  unreachable
good:
  ret void
}

define void @expect_function(ptr %function, i64 %mask, i32 %result) noinline optnone {
  call void @expect(ptr %function, i64 %mask)
  %found = call i32 %function()
  %difference = sub i32 %found, %result
  %wrong = inttoptr i32 %difference to ptr
  call void @expect(ptr %wrong, i64 -1)
  ret void
}

define i32 @main() {
  call void @expect(ptr @between, i64 0)
  call void @expect(ptr @long, i64 15)
  call void @expect(ptr @again, i64 0)
  call void @expect(ptr @longer, i64 15)
  call void @expect(ptr @pair, i64 7)
  call void @expect(ptr @pairs, i64 7)
  call void @expect_function(ptr @plain, i64 0, i32 1)
  call void @expect_function(ptr @by_16, i64 15, i32 2)
  call void @expect_function(ptr @by_64, i64 63, i32 4)
  call void @expect_function(ptr @also_by_64, i64 63, i32 8)
  call void @expect_function(ptr @by_page, i64 4095, i32 16)
  %size = sub i64 ptrtoint (ptr @__stop_tight to i64), ptrtoint (ptr @__start_tight to i64)
  %is_padded = icmp ne i64 %size, 9
  %status = zext i1 %is_padded to i32
  ret i32 %status
}
