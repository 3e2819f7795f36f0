; Text as people write it: few declarations, names used before they are defined, and rare spellings.

module asm ".set answer, 42"
$group = comdat any

@pair = global %Pair { i32 1, ptr @later }, section "pairs", comdat($group), align 64
%Pair = type { i32, %Node* }
%Node = type { %Node*, %Inner, void (%Node, %Hidden*)* }
%Inner = type <{ i8, [2 x %Pair] }>
%Hidden = type opaque

@later = internal global %Node zeroinitializer
@hidden = external global %Hidden
@0 = private unnamed_addr constant [6 x i8] c"a\\b\22\0A\00"
@"0" = constant ptr @0
@"needs quotes\01" = weak hidden thread_local(initialexec) global i16 -1
@numbers = constant [3 x i16] [i16 1, i16 -2, i16 65533]
@mixed = constant [2 x i64] [i64 7, i64 sub (i64 ptrtoint (ptr @pair to i64), i64 ptrtoint (ptr @later to i64))]
@wide = constant { i64, i64, i128, i128, i200, i32, i32 } {
  i64 18446744073709551615, i64 -9223372036854775808, i128 -18446744073709551617, i128 18446744073709551615,
  i200 -2, i32 u0xFF, i32 s0xFF }
@floats = constant { half, half, bfloat, float, float, float, double, double, double, x86_fp80, fp128 } {
  half 1.5, half 0xH7C01, bfloat 0xR3F80, float 0x3FB99999A0000000, float 0x7FF4000000000000, float -0.0,
  double 1., double +1.0e300, double 0x1, x86_fp80 0xK4000C90FDAA22168C235,
  fp128 0xL00000000000000013FFF000000000000 }
@lanes = constant <4x i32> splat (i32 3)
@second = alias i16, getelementptr inbounds ([3 x i16], ptr @numbers, i64 0, i64 1)
@picked = ifunc i32 (i32, ...), ptr @pick
@targets = constant [2 x ptr] [ptr blockaddress(@jump, %far), ptr blockaddress(@jump, %3)]
@llvm.used = appending global [1 x ptr] [ptr @later], section "llvm.metadata"

define internal ptr @pick() { ret ptr null }

define i32 @jump(ptr, i32) #0 {
  indirectbr ptr %0, [label %3, label %far]
"the end":
  ret i32 %sum
  %4 = add nuw nsw i32 %1, 1
  br label %far
far:
  %x = phi i32 [0, %2], [%4, %3]
  %sum = add i32 %x, %x /* both kinds of comment */
  br label %"the end"
}

define void @intrinsics(ptr %p, <4 x float> %v, i64 %n) {
  %slot = alloca %Inner, i32 2
  call void @llvm.lifetime.start.p0(i64 66, ptr %slot)
  call void @llvm.memcpy(ptr align 8 %p, ptr %slot, i64 %n, i1 false)
  %sum = call fast float @llvm.vector.reduce.fadd(float 0.0, <4 x float> %v)
  %checked = call { i64, i1 } @llvm.umul.with.overflow(i64 %n, i64 10)
  %stack = call i64 @llvm.read_register.i64(metadata !0)
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 16), "nonnull"(ptr %p) ]
  call void (...) @llvm.fake.use(i64 %n)
  call void asm sideeffect "incl $0", "=*m,*m,~{memory}"(ptr elementtype(i32) %p, ptr elementtype(i32) %p)
  ret void
}

define zeroext i8 @forward(i8 signext %a, ptr byval(%Pair) %b, ...) {
  %r = musttail call zeroext i8 (i8, ptr, ...) @forward(i8 signext %a, ptr byval(%Pair) %b, ...)
  ret i8 %r
}

define cc 8 i32 @catching(i32 %n) personality ptr @personality {
  %r = invoke i32 (i32, ...) @picked(i32 %n, double 2.5) #1 to label %join unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup catch ptr null filter [0 x ptr] zeroinitializer
  switch i32 %n, label %join [ i32 1, label %join  i32 2, label %again ]
again:
  resume { ptr, i32 } %exception
join:
  %result = phi i32 [%r, %0], [5, %pad], [5, %pad]
  ret i32 %result
dead:
  %loop = add i32 %loop, 1
  br label %dead
}

declare i32 @personality(...)

attributes #0 = { noinline optnone memory(read, argmem: readwrite) alignstack=16 "frame-pointer"="all" align=32 }
!0 = !{!"rsp"}
