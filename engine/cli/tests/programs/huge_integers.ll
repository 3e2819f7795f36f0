; Arithmetic on integers of 65,535 bits, and what LLVM's own back ends get wrong. The exit status numbers a failure.
; prints: ok

@one = global i64 1

define i32 @main() {
entry:
  %small = load volatile i64, ptr @one
  %one = zext i64 %small to i65535

  ; (2^30000 - 1) * (2^30000 + 1) is 60,000 ones.
  %power = shl i65535 %one, 30000
  %below = sub i65535 %power, %one
  %above = add i65535 %power, %one
  %product = mul i65535 %below, %above
  %ones = call i65535 @llvm.ctpop.i65535(i65535 %product)
  %leading = call i65535 @llvm.ctlz.i65535(i65535 %product, i1 false)
  call void @check(i32 1, i65535 %ones, i65535 60000)
  call void @check(i32 2, i65535 %leading, i65535 5535)

  %dividend = sub i65535 -7, %product
  %quotient = sdiv i65535 %dividend, %above
  %remainder = srem i65535 %dividend, %above
  %negated = sub i65535 0, %below
  call void @check(i32 3, i65535 %quotient, i65535 %negated)
  call void @check(i32 4, i65535 %remainder, i65535 -7)

  ; A rotation by more than the width.
  %far = mul i65535 %one, 135535
  %rotated = call i65535 @llvm.fshl.i65535(i65535 %power, i65535 %power, i65535 %far)
  %position = call i65535 @llvm.cttz.i65535(i65535 %rotated, i1 false)
  call void @check(i32 5, i65535 %position, i65535 34465)

  ; A shift by too much is poison, and no worse.
  %unused = lshr i65535 %one, %product

  ; Too large for any format, and saturating back.
  %infinity = uitofp i65535 %product to fp128
  %greatest = call i65535 @llvm.fptoui.sat.i65535.f128(fp128 %infinity)
  call void @check(i32 6, i65535 %greatest, i65535 -1)

  ; 2^40 + 2^32 + 1 is just above a tie of `bfloat`, which a detour through `float` would lose.
  %near.tie = add i64 %small, 1103806595072
  %short = sitofp i64 %near.tie to bfloat
  %rounded = fptosi bfloat %short to i65535
  call void @check(i32 7, i65535 %rounded, i65535 1108101562368)
  call i32 @puts(ptr @ok)
  ret i32 0
}

define internal void @check(i32 %number, i65535 %actual, i65535 %expected) alwaysinline {
entry:
  %same = icmp eq i65535 %actual, %expected
  br i1 %same, label %pass, label %fail

fail:
  call void @exit(i32 %number)
  unreachable

pass:
  ret void
}

@ok = private constant [3 x i8] c"ok\00"

declare i32 @puts(ptr)
declare void @exit(i32)
