; Each paragraph below is a module that LLVM refuses too, followed by the error. Lines count from its start.

defin i32 @f() { ret i32 0 }
; error: 1:1: expected `define`, `declare` or another definition, found `defin`

define i32 f() { ret i32 0 }
; error: 1:12: expected a function's name, such as `@main`, found `f`

define i32 @f(i32 %x {
  ret i32 %x
}
; error: 1:14: expected a `)` that closes this `(`

define i32 @f() {
  ret i32 0
; error: 1:17: expected a `}` that closes this `{`

@s = constant [2 x i8] c"a
; error: 1:25: expected a string, found a string that is never closed

@"é" = global i32 0 /* and so on
; error: 1:21: expected `define`, `declare` or another definition, found a comment that is never closed

define i32 @f(i32 %x) {
  %y = addd i32 %x, 1
  ret i32 %y
}
; error: 2:8: expected an instruction, found `addd`

define i32 @f(i32 %x) {
  %y = add i32 %x 1
  ret i32 %y
}
; error: 2:19: expected `,`, found `1`

define i32 @f(i32 %x) {
  %y = add i32 %x, i32 1
  ret i32 %y
}
; error: 2:20: expected a value of type `i32`, found `i32`

define int @f() { ret int 0 }
; error: 1:8: expected a type, found `int`

define i32 @f() {
  ret i32 %missing
}
; error: 2:11: `%missing` is not defined in this function

define void @f() {
  br label %missing
}
; error: 2:12: `%missing` is not defined in this function

define void @f() {
  call void @missing()
  ret void
}
; error: 2:13: `@missing` is not defined or declared

@g = global %Missing zeroinitializer
; error: 1:13: `%Missing` is not a defined type

@g = global i32 0, comdat($missing)
; error: 1:27: `$missing` names a comdat that is not defined

define void @f() {
  ret void, !dbg !7
}
; error: 2:18: `!7` is not defined

@g = global ptr blockaddress(@f, %missing)
define void @f() { ret void }
; error: 1:34: `%missing` is not a block of that function

@g = global i32 0
@g = global i32 1
; error: 2:1: `@g` is defined twice

define void @f(i32 %x) {
  %x = add i32 1, 2
  ret void
}
; error: 2:3: `%x` is defined twice

define i32 @f(i32) {
  %1 = add i32 %0, 1
  ret i32 %1
}
; error: 2:3: `%1` must be numbered 2 or more: parameters, blocks and results without names take numbers too

define i64 @f(i32 %x) {
  ret i64 %x
}
; error: 2:11: `%x` has type `i32`, but `i64` is expected here

define i64 @f() {
  br label %b
a:
  ret i64 %x
b:
  %x = add i32 1, 2
  br label %a
}
; error: 4:11: `%x` has type `i32`, but `i64` is expected here

define void @f(i32 %x) {
  br label %x
}
; error: 2:12: `%x` is a value, not a block

define void @f() {
first:
  %x = add i32 1, 2
second:
  ret void
}
; error: 4:1: expected an instruction that ends the block, such as `br` or `ret`, found `second:`

define void @f(ptr %p) {
  %x = store i32 0, ptr %p
  ret void
}
; error: 2:3: `%x` names an instruction without a result

define void @f(ptr %p) {
  store i32 0, ptr %p, align 3
  ret void
}
; error: 2:30: the alignment 3 is not a power of two

define <1 x i32> @f(i32 %x) {
  ret <1 x i32> <i32 %x>
}
; error: 2:22: expected a constant, found `%x`

define void @f(ptr %p) {
  call void (i32) %p(i64 0)
  ret void
}
; error: 2:3: argument 1 must have type `i32`, as the call's type says

%A = type { i32, %B }
%B = type [2 x %A]
; error: 1:11: this type holds itself

@s = constant [2 x i8] c"abc"
; error: 1:24: this string has type `[3 x i8]`, but `[2 x i8]` is expected here

@a = constant [3 x i32] [i32 1, i32 2]
; error: 1:25: expected 3 members for `[3 x i32]`, found 2

@a = constant { i32, ptr } { i32 1, i64 2 }
; error: 1:37: expected `ptr`, found `i64`

@x = constant double 1
; error: 1:22: expected a value of type `double`, found `1`

@x = constant float 0x3FB999999999999A
; error: 1:21: expected a value of type `float`, found `0x3FB999999999999A`

@x = constant i32 @x
; error: 1:19: `@x` has type `ptr`, but `i32` is expected here

declare internal void @f()
; error: 1:9: `internal` is not a linkage that this kind of global can have

define i32 @f() {
  ret i64 0
}
; error: in `f`: what is returned must have the function's result type: `ret i64 0` in `%entry`

define void @f() {
entry:
  br label %entry
}
; error: in `f`: the entry block cannot be branched to

define i32 @f(i1 %c) {
  br i1 %c, label %a, label %b
a:
  %x = add i32 1, 2
  br label %b
b:
  ret i32 %x
}
; error: in `f`: an operand is not defined on every path to its use: `ret i32 %1` in `%block2`

define i32 @f() {
  %x = add i32 %x, 1
  ret i32 %x
}
; error: in `f`: an operand is not defined on every path to its use: `%0 = add i32 %0, 1` in `%entry`

define i32 @f() {
  br label %end
dead:
  %x = add i32 1, 2
  br label %end
end:
  ret i32 %x
}
; error: in `f`: an operand is not defined on every path to its use: `ret i32 %0` in `%block1`

define i32 @f(ptr %p) personality ptr @f {
  %x = invoke i32 %p() to label %next unwind label %pad
pad:
  landingpad i8 cleanup
  br label %next
next:
  ret i32 %x
}
; error: in `f`: an operand is not defined on every path to its use: `ret i32 %1` in `%block2`

define void @f(ptr %p) personality ptr @f {
  %x = invoke i32 %p() to label %next unwind label %pad
pad:
  phi i32 [%x, %0]
  landingpad i8 cleanup
  unreachable
next:
  ret void
}
; error: in `f`: an operand is not defined on every path to its use: `%2 = phi i32 [ %1, %entry ]` in `%block2`

define i32 @f(i1 %c) {
  br i1 %c, label %b, label %b
b:
  %x = phi i32 [1, %0]
  ret i32 %x
}
; error: in `f`: a phi must have one entry for each edge into its block: `%1 = phi i32 [ 1, %entry ]` in `%block1`

define i32 @f(i1 %c) {
  br i1 %c, label %b, label %b
b:
  %x = phi i32 [1, %0], [2, %0]
  ret i32 %x
}
; error: in `f`: a phi has different values for two edges from one block: `%1 = phi i32 [ 1, %entry ], [ 2, %entry ]` in `%block1`

define void @f() {
  br label %b
b:
  add i32 1, 2
  phi i32 [1, %0]
  ret void
}
; error: in `f`: phis must come first in their block: `%1 = phi i32 [ 1, %entry ]` in `%block1`

define void @f(i8 %x) {
  switch i8 %x, label %b [i8 -1, label %b  i8 255, label %b]
b:
  ret void
}
; error: in `f`: two cases have the same value: `switch i8 %0, label %block1 [ i8 -1, label %block1 i8 -1, label %block1 ]` in `%entry`

define void @f(i8 %x) {
  switch i8 %x, label %b [i8 %x, label %b]
b:
  ret void
}
; error: in `f`: a case must be a number of the type that is switched on: `switch i8 %0, label %block1 [ i8 %0, label %block1 ]` in `%entry`

define void @f(i32 %x) {
  br i32 %x, label %b, label %b
b:
  ret void
}
; error: in `f`: a condition must be `i1`: `br i32 %0, label %block1, label %block1` in `%entry`

define void @f(ptr %p) personality ptr @f {
  invoke void %p() to label %b unwind label %b
b:
  ret void
}
; error: in `f`: an `invoke` must unwind to a `landingpad`: `invoke void %0() to label %block1 unwind label %block1` in `%entry`

define void @f() personality ptr @f {
  br label %pad
pad:
  landingpad i8 cleanup
  ret void
}
; error: in `f`: only an `invoke` that unwinds can lead to a `landingpad`: `%0 = landingpad i8 cleanup` in `%block1`

define void @f() {
  resume i8 0
}
; error: in `f`: a function with `resume` needs a personality: `resume i8 0` in `%entry`

define void @f(float %x) {
  add float %x, %x
  ret void
}
; error: in `f`: the operands must be integers: `%1 = add float %0, %0` in `%entry`

define void @f(i32 %x) {
  zext i32 %x to i16
  ret void
}
; error: in `f`: this cast cannot convert between these types: `%1 = zext i32 %0 to i16` in `%entry`

define void @f(ptr %p) {
  bitcast ptr %p to i64
  ret void
}
; error: in `f`: this cast cannot convert between these types: `%1 = bitcast ptr %0 to i64` in `%entry`

define void @f(i1 %c) {
  select i1 %c, i32 1, i64 2
  ret void
}
; error: in `f`: both choices must have the result's type: `%1 = select i1 %0, i32 1, i64 2` in `%entry`

define void @f() {
  load i32, i64 0
  ret void
}
; error: in `f`: an address must be a pointer: `%0 = load i32, i64 0, align 4` in `%entry`

define void @f() {
  load atomic i24, ptr @f acquire, align 4
  ret void
}
; error: in `f`: an atomic value's size must be a power of two, in bytes: `%0 = load atomic i24, ptr @f acquire, align 4` in `%entry`

define void @f(ptr %p) {
  atomicrmw fadd ptr %p, i32 1 seq_cst
  ret void
}
; error: in `f`: this operation does not take this type: `%1 = atomicrmw fadd ptr %0, i32 1 seq_cst, align 4` in `%entry`

define void @f(<2 x i8> %v) {
  shufflevector <2 x i8> %v, <2 x i8> %v, <2 x i32> <i32 0, i32 4>
  ret void
}
; error: in `f`: the mask names a lane that does not exist: `%1 = shufflevector <2 x i8> %0, <2 x i8> %0, <2 x i32> <i32 0, i32 4>` in `%entry`

define void @f() {
  insertvalue { i32 } poison, i8 0, 0
  ret void
}
; error: in `f`: the member has another type: `%0 = insertvalue { i32 } poison, i8 0, 0` in `%entry`

define void @f(ptr %p) {
  call void %p(i32 byval(i32) 0)
  ret void
}
; error: in `f`: an attribute does not suit its parameter's type: `call void %0(i32 byval([4 x i8]) align 4 0)` in `%entry`

define i32 @f() {
  musttail call i32 @f()
  ret i32 0
}
; error: in `f`: a `musttail` call must be followed by a `ret` of its result: `%0 = musttail call i32 @f()` in `%entry`

define void @f(i32 %x) {
  musttail call void @f(i64 0)
  ret void
}
; error: in `f`: a `musttail` call must have its caller's parameters: `musttail call void @f(i64 0)` in `%entry`

define void @f() {
  call void asm "", "r"()
  ret void
}
; error: in `f`: the arguments do not match the constraints: `call void asm sideeffect "", "r"()` in `%entry`

define void @f(i32 %x) {
  call i32 @llvm.smax(i32 %x)
  ret void
}
; error: in `f`: `llvm.smax` takes 2 arguments, not 1: `%1 = call i32 @llvm.smax(i32 %0)` in `%entry`

define void @f(i32 %x) {
  call i32 @llvm.sqrt(i32 %x)
  ret void
}
; error: in `f`: argument 1 of `llvm.sqrt` has the wrong type: `%1 = call i32 @llvm.sqrt(i32 %0)` in `%entry`

define void @f(i32 %x, i1 %c) {
  call i32 @llvm.ctlz(i32 %x, i1 %c)
  ret void
}
; error: in `f`: argument 2 of `llvm.ctlz` must be a number: `%2 = call i32 @llvm.ctlz(i32 %0, i1 %1)` in `%entry`

define void @f(i32 %x) {
  call { i32, i8 } @llvm.sadd.with.overflow(i32 %x, i32 %x)
  ret void
}
; error: in `f`: the result of `llvm.sadd.with.overflow` has the wrong type: `%1 = call { i32, i8 } @llvm.sadd.with.overflow(i32 %0, i32 %0)` in `%entry`

define void @f(<4 x i8> %v) {
  call <2 x i8> @llvm.vector.extract(<4 x i8> %v, i64 4)
  ret void
}
; error: in `f`: the part must lie within the vector, at a multiple of its own length: `%1 = call <2 x i8> @llvm.vector.extract(<4 x i8> %0, i64 4)` in `%entry`

@g = global i64 add (i64 1, i32 2)
; error: in `g`: the operands must have the result's type: `add i64 1, 2`
