; Sixteen bytes take a pair of registers, a vector register or an aligned place on the stack. Structs are refused.
; passes: varargs
; targets: x86_64 aarch64

define i128 @pair(ptr %list) {
  %value = va_arg ptr %list, i128
  ret i128 %value
}

define fp128 @quad(ptr %list) {
  %value = va_arg ptr %list, fp128
  ret fp128 %value
}

define { i64, double } @struct(ptr %list) {
  %value = va_arg ptr %list, { i64, double }
  ret { i64, double } %value
}
