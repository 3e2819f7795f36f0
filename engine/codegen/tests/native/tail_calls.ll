; Tail calls. The functions with a large frame overflow the stack if their frames stay.

@input = external global i8
@output = external global i8

declare i64 @peer.rotate(i64, i64, i64, i64, i64, i64, i64, i64, i64, i8, double)
declare void @peer.fill(ptr sret([3 x i64]), i64, ptr)

; Arguments change places between registers and the stack, and live across a call in callee-saved registers.
define i64 @own.rotate(i64 %n, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i8 %i, double %x) {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %exit, label %again
again:
  %fewer = sub i64 %n, 1
  %mixed = call i64 @own.mix(i64 %a, i64 %g)
  %j = trunc i64 %mixed to i8
  %result = musttail call i64 @own.rotate(i64 %fewer, i64 %h, i64 %mixed, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i8 %j, double %x)
  ret i64 %result
exit:
  store i8 %i, ptr getelementptr (i8, ptr @output, i64 8)
  store double %x, ptr getelementptr (i8, ptr @output, i64 16)
  ret i64 %a
}

define i64 @own.mix(i64 %a, i64 %b) {
  %scaled = mul i64 %a, 3
  %sum = add i64 %scaled, %b
  ret i64 %sum
}

define void @own.test.stack.arguments() {
  %seed = load i64, ptr @input
  %result = call i64 @peer.rotate(i64 1001, i64 %seed, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i8 9, double 1.5)
  store i64 %result, ptr @output
  ret void
}

define void @own.fill(ptr sret([3 x i64]) %result, i64 %n, ptr %next) {
  %large = alloca [4096 x i8]
  store volatile i64 %n, ptr %large
  %done = icmp eq i64 %n, 0
  br i1 %done, label %exit, label %again
again:
  %fewer = sub i64 %n, 1
  musttail call void %next(ptr sret([3 x i64]) %result, i64 %fewer, ptr %next)
  ret void
exit:
  store [3 x i64] [i64 1, i64 2, i64 3], ptr %result
  ret void
}

define void @own.test.indirect.with.sret() {
  call void @peer.fill(ptr sret([3 x i64]) @output, i64 10000, ptr @own.fill)
  ret void
}

define i64 @own.full(i64 %n, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, ptr %next) {
  %large = alloca [4096 x i8]
  store volatile i64 %n, ptr %large
  %done = icmp eq i64 %n, 0
  br i1 %done, label %exit, label %again
again:
  %fewer = sub i64 %n, 1
  %result = musttail call i64 %next(i64 %fewer, i64 %g, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, ptr %next)
  ret i64 %result
exit:
  ret i64 %a
}

define void @own.test.indirect.without.a.spare.register() {
  %result = call i64 @own.full(i64 10000, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, ptr @own.full)
  store i64 %result, ptr @output
  ret void
}

define i64 @own.sibling(i64 %a, i1 %choice) {
  br i1 %choice, label %call, label %exit
call:
  %first = call i64 @own.mix(i64 %a, i64 1)
  %second = tail call i64 @own.mix(i64 %first, i64 %a)
  br label %exit
exit:
  %result = phi i64 [ %second, %call ], [ 5, %0 ]
  ret i64 %result
}

define void @own.test.sibling() {
  %seed = load i64, ptr @input
  %choice = trunc i64 %seed to i1
  %result = call i64 @own.sibling(i64 %seed, i1 %choice)
  %sum = add i64 %result, %seed
  store i64 %sum, ptr @output
  ret void
}
