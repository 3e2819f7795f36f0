module asm ".set answer, 42"

%struct.0 = type { ptr, %struct.1, ptr }
%struct.1 = type <{ i8, [2 x { i32, ptr }] }>

$group = comdat any

@pair = global { i32, ptr } { i32 1, ptr @later }, section "pairs", comdat($group), align 64
@later = internal global %struct.0 zeroinitializer
@hidden = external global i8
@unnamed.3 = private constant [6 x i8] c"a\5Cb\22\0A\00"
@"0" = constant ptr @unnamed.3
@"needs quotes\01" = weak hidden thread_local global i16 -1
@numbers = constant [3 x i16] [i16 1, i16 -2, i16 -3]
@mixed = constant [2 x i64] [i64 7, i64 sub (i64 ptrtoint (ptr @pair to i64), i64 ptrtoint (ptr @later to i64))]
@wide = constant { i64, i64, i128, i128, i200, i32, i32 } { i64 -1, i64 -9223372036854775808, i128 -18446744073709551617, i128 18446744073709551615, i200 u0x00000000000000FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFE, i32 255, i32 -1 }
@floats = constant { half, half, bfloat, float, float, float, double, double, double, x86_fp80, fp128 } { half 0xH3E00, half 0xH7C01, bfloat 0xR3F80, float 0.10000000149011612, float 0x7FF4000000000000, float -0.0, double 1.0, double 1.0e300, double 5.0e-324, x86_fp80 0xK4000C90FDAA22168C235, fp128 0xL00000000000000013FFF000000000000 }
@lanes = constant <4 x i32> splat (i32 3)
@second = alias i8, ptr getelementptr (i8, ptr @numbers, i64 2)
@picked = ifunc i32 (i32, ...), ptr @pick
@targets = constant [2 x ptr] [ptr blockaddress(@jump, %block2), ptr blockaddress(@jump, %block1)]
@llvm.used = appending global [1 x ptr] [ptr @later], section "llvm.metadata"

define internal ptr @pick() {
entry:
  ret ptr null
}

define i32 @jump(ptr %0, i32 %1) optnone noinline align 32 {
entry:
  indirectbr ptr %0, [label %block1, label %block2]

block1:
  %2 = add nuw nsw i32 %1, 1
  br label %block2

block2:
  %3 = phi i32 [ 0, %entry ], [ %2, %block1 ]
  %4 = add i32 %3, %3
  br label %block3

block3:
  ret i32 %4
}

define void @intrinsics(ptr %0, <4 x float> %1, i64 %2) {
entry:
  %3 = alloca [66 x i8], align 1
  call void @llvm.lifetime.start(ptr %3)
  call void @llvm.memcpy(ptr %0, ptr %3, i64 %2, i1 false)
  %4 = call fast float @llvm.vector.reduce.fadd(float 0.0, <4 x float> %1)
  %5 = call { i64, i1 } @llvm.umul.with.overflow(i64 %2, i64 10)
  %6 = call i64 @llvm.read_register(metadata !{!"rsp"})
  call void @llvm.assume(i1 true)
  call void (...) @llvm.fake.use(i64 %2)
  call void asm sideeffect "incl $0", "=*m,*m,~{memory}"(ptr elementtype(i8) %0, ptr elementtype(i8) %0)
  ret void
}

define zeroext i8 @forward(i8 signext %0, ptr byval([16 x i8]) align 8 %1, ...) {
entry:
  %2 = musttail call zeroext i8 (i8, ptr, ...) @forward(i8 signext %0, ptr byval([16 x i8]) align 8 %1, ...)
  ret i8 %2
}

define fastcc i32 @catching(i32 %0) personality ptr @personality {
entry:
  %1 = invoke i32 (i32, ...) @picked(i32 %0, double 2.5) to label %block2 unwind label %block1

block1:
  %2 = landingpad { ptr, i32 } cleanup catch ptr null filter [0 x ptr] zeroinitializer
  switch i32 %0, label %block2 [
    i32 1, label %block2
    i32 2, label %block3
  ]

block2:
  %3 = phi i32 [ %1, %entry ], [ 5, %block1 ], [ 5, %block1 ]
  ret i32 %3

block3:
  resume { ptr, i32 } %2

block4:
  %4 = add i32 %4, 1
  br label %block4
}

declare i32 @personality(...)
