@factor = constant i64 3

define i64 @scale(i64 %x) {
  %factor = load i64, ptr @factor
  %product = mul i64 %x, %factor
  ret i64 %product
}
