; What only x86-64 has: Microsoft's convention, and results on the x87 stack.
; targets: x86_64

@input = external global i8
@output = external global i8

declare win64cc double @peer.windows(i8, double, ptr, float, i64, double)
declare x86_fp80 @peer.forward(x86_fp80, i32)
declare ptr @memmove(ptr, ptr, i64)

define win64cc double @own.windows(i8 %a, double %b, ptr %to, float %c, i64 %size, double %d) {
  call ptr @memmove(ptr getelementptr (i8, ptr @output, i64 512), ptr @input, i64 %size)
  store i8 %a, ptr %to
  store float %c, ptr getelementptr (i8, ptr @output, i64 4)
  %difference = fsub double %b, %d
  ret double %difference
}

define void @own.test.windows() {
  %ints = load volatile [8 x i64], ptr @input
  %vectors = load volatile [10 x <2 x i64>], ptr @input
  %result = call win64cc double @peer.windows(i8 1, double 2.0, ptr @output, float 3.0, i64 1000, double 0.5)
  store volatile [8 x i64] %ints, ptr getelementptr (i8, ptr @output, i64 16)
  store volatile [10 x <2 x i64>] %vectors, ptr getelementptr (i8, ptr @output, i64 128)
  store double %result, ptr getelementptr (i8, ptr @output, i64 8)
  ret void
}

define x86_fp80 @own.forward(x86_fp80 %x, i32 %count) {
  %done = icmp eq i32 %count, 0
  br i1 %done, label %exit, label %again
again:
  %fewer = sub i32 %count, 1
  %result = musttail call x86_fp80 @own.forward(x86_fp80 %x, i32 %fewer)
  ret x86_fp80 %result
exit:
  ret x86_fp80 %x
}

; A result that is not used must still leave the x87 stack.
define void @own.test.x87() {
  %unused = call x86_fp80 @peer.forward(x86_fp80 0xK3FFF8000000000000000, i32 0)
  %result = call x86_fp80 @peer.forward(x86_fp80 0xK4000C90FDAA22168C235, i32 3)
  store x86_fp80 %result, ptr @output
  ret void
}
