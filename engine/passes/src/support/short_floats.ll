; Conversions of the 16-bit floating-point formats. Values of those formats are passed as their bits.

; The `float` that equals a `half`.
define float @__hotlink_short_extend_half(i32 %half) nounwind {
  %magnitude = and i32 %half, 32767
  %aligned = shl i32 %magnitude, 13

  ; A normal number only needs the other bias: 127 - 15, in the exponent's place.
  %normal = add i32 %aligned, 939524096

  ; A subnormal one is its bits times 2^-24.
  %count = sitofp i32 %magnitude to float
  %scaled = fmul float %count, 0x3E70000000000000
  %subnormal = bitcast float %scaled to i32
  %is.subnormal = icmp ult i32 %magnitude, 1024
  %finite = select i1 %is.subnormal, i32 %subnormal, i32 %normal

  ; Infinities and NaNs have an exponent of all ones, and NaNs become quiet.
  %is.nan = icmp ugt i32 %magnitude, 31744
  %ones = select i1 %is.nan, i32 2143289344, i32 2139095040
  %special = or i32 %aligned, %ones
  %is.finite = icmp ult i32 %magnitude, 31744
  %unsigned = select i1 %is.finite, i32 %finite, i32 %special

  %sign.bit = and i32 %half, 32768
  %sign = shl i32 %sign.bit, 16
  %bits = or i32 %unsigned, %sign
  %result = bitcast i32 %bits to float
  ret float %result
}

; Rounds to the 16-bit format that has this many bits of fraction and this bias.
;
; The processor does the rounding, so it follows the current mode: adding a power of two whose last bit is worth as
; much as the result's last bit leaves the rounded significand in the low bits of the sum.
define i64 @__hotlink_short_round(double %x, i64 %fraction.bits, i64 %bias) nounwind {
entry:
  %bits = bitcast double %x to i64
  %magnitude = and i64 %bits, 9223372036854775807
  %sign = xor i64 %bits, %magnitude
  %short.sign = lshr i64 %sign, 48
  %dropped.bits = sub i64 52, %fraction.bits
  %is.finite = icmp ult i64 %magnitude, 9218868437227405312
  br i1 %is.finite, label %finite, label %special

finite:
  ; Anything too large acts like the last `double` below 2^(bias + 1), which rounds to infinity if the mode lets it.
  %too.large.exponent = add i64 %bias, 1024
  %too.large = shl i64 %too.large.exponent, 52
  %largest = sub i64 %too.large, 1
  %bounded = call i64 @llvm.umin.i64(i64 %magnitude, i64 %largest)
  %bounded.bits = or i64 %bounded, %sign
  %addend = bitcast i64 %bounded.bits to double

  ; Subnormal results share the least exponent.
  %own.exponent = lshr i64 %bounded, 52
  %least.exponent = sub i64 1024, %bias
  %exponent = call i64 @llvm.umax.i64(i64 %own.exponent, i64 %least.exponent)
  %power.exponent = add i64 %exponent, %dropped.bits
  %power.magnitude = shl i64 %power.exponent, 52
  %power.bits = or i64 %power.magnitude, %sign
  %power = bitcast i64 %power.bits to double

  %sum = fadd double %addend, %power
  %sum.bits = bitcast double %sum to i64
  %significand = sub i64 %sum.bits, %power.bits

  ; The significand's leading bit adds the missing one to the exponent field, or two if rounding carried.
  %field.less.one = sub i64 %exponent, %least.exponent
  %field = shl i64 %field.less.one, %fraction.bits
  %rounded = add i64 %field, %significand
  %result = or i64 %rounded, %short.sign
  ret i64 %result

special:
  ; The shift brings down an exponent of all ones and the top of a NaN's payload. NaNs become quiet.
  %is.nan = icmp ugt i64 %magnitude, 9218868437227405312
  %quiet = select i1 %is.nan, i64 2251799813685248, i64 0
  %quieted = or i64 %magnitude, %quiet
  %shifted = lshr i64 %quieted, %dropped.bits
  %short = and i64 %shifted, 32767
  %special.result = or i64 %short, %short.sign
  ret i64 %special.result
}

declare i64 @llvm.umin.i64(i64, i64)
declare i64 @llvm.umax.i64(i64, i64)
