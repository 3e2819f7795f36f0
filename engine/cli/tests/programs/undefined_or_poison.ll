; An undefined integer of an odd width has only its own bits, also where poison was at hand to take its place.
; prints: 1 1 1

@format = constant [10 x i8] c"%x %x %x\0A\00"
@all_ones = global i32 -1
@never = global i8 0
@bytes = global i32 0

declare i32 @printf(ptr, ...)

; Puts a byte of 1 above the three, and reads that back.
define i32 @byte_above(i24 %low) alwaysinline {
  %wide = zext i24 %low to i32
  %word = or i32 %wide, 16777216
  store volatile i32 %word, ptr @bytes
  %again = load volatile i32, ptr @bytes
  %byte = lshr i32 %again, 24
  ret i32 %byte
}

define i32 @main() {
entry:
  %ones = load volatile i32, ptr @all_ones
  %poison = trunc nuw i32 %ones to i24
  %flag = load volatile i8, ptr @never
  %is_set = icmp ne i8 %flag, 0
  br i1 %is_set, label %set, label %join
set:
  store volatile i8 0, ptr @never
  br label %join
join:
  %merged = phi i24 [ %poison, %set ], [ undef, %entry ]
  %selected = select i1 %is_set, i24 %poison, i24 undef
  store i24 %poison, ptr @bytes
  store i24 undef, ptr @bytes
  %loaded = load i24, ptr @bytes
  %a = call i32 @byte_above(i24 %merged)
  %b = call i32 @byte_above(i24 %selected)
  %c = call i32 @byte_above(i24 %loaded)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c)
  ret i32 0
}
