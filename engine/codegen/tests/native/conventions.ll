; What random signatures do not reach: other conventions, and masks.

@input = external global i8
@output = external global i8

declare preserve_mostcc i64 @peer.most(i64)
declare <4 x i1> @peer.both(<4 x i1>, <16 x i1>)
declare ptr @memmove(ptr, ptr, i64)

define preserve_mostcc i64 @own.most(i64 %size) {
  call ptr @memmove(ptr getelementptr (i8, ptr @output, i64 256), ptr @input, i64 %size)
  ret i64 7
}

define void @own.test.preserve.most() {
  %live = load volatile [12 x i64], ptr @input
  %result = call preserve_mostcc i64 @peer.most(i64 1000)
  store volatile [12 x i64] %live, ptr @output
  store i64 %result, ptr getelementptr (i8, ptr @output, i64 128)
  ret void
}

define fastcc { double, double, double, i64, i64, i64, i64 } @own.private(double %x) {
  %result = insertvalue { double, double, double, i64, i64, i64, i64 } zeroinitializer, double %x, 2
  ret { double, double, double, i64, i64, i64, i64 } %result
}

define void @own.test.fastcc() {
  %result = call fastcc { double, double, double, i64, i64, i64, i64 } @own.private(double 2.5)
  store { double, double, double, i64, i64, i64, i64 } %result, ptr @output
  ret void
}

define <4 x i1> @own.both(<4 x i1> %few, <16 x i1> %many) {
  %bits = bitcast <16 x i1> %many to i16
  store i16 %bits, ptr getelementptr (i8, ptr @output, i64 16)
  %flipped = xor <4 x i1> %few, <i1 true, i1 false, i1 true, i1 true>
  ret <4 x i1> %flipped
}

define void @own.test.masks() {
  %words = load <4 x i32>, ptr @input
  %bytes = load <16 x i8>, ptr @input
  %few = trunc <4 x i32> %words to <4 x i1>
  %many = icmp slt <16 x i8> %bytes, zeroinitializer
  %result = call <4 x i1> @peer.both(<4 x i1> %few, <16 x i1> %many)
  %wide = zext <4 x i1> %result to <4 x i32>
  store <4 x i32> %wide, ptr @output
  ret void
}
