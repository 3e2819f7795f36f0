; Functions and tables, with and without types.

@table = constant [3 x ptr] [ptr null, ptr @untyped, ptr @increment], !type !1
@relative = constant [2 x i32] [
  i32 0,
  i32 trunc (i64 sub (i64 ptrtoint (ptr @double to i64), i64 ptrtoint (ptr @relative to i64)) to i32)
], !type !{i64 0, !"relative"}
@another_name = alias i32 (i32), ptr @increment

define i32 @increment(i32 %x) !type !2 !type !0 {
  %y = add i32 %x, 1
  ret i32 %y
}

define internal i32 @double(i32 %x) !type !0 {
  %y = mul i32 %x, 2
  ret i32 %y
}

define i32 @untyped(i32 %x) {
  ret i32 %x
}

define ptr @get_double() {
  ret ptr @double
}

define ptr @get_abs() {
  ret ptr @abs
}

define ptr @get_missing() {
  ret ptr @missing
}

declare !type !0 i32 @abs(i32)
declare !type !0 extern_weak i32 @missing(i32)

!0 = !{i64 0, !"unary"}
!1 = !{i64 8, !"shape"}
!2 = !{i64 0, !"unary.generalized"}
