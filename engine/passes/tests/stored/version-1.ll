; A module as version 1 of the subset stores it. Every later Hotlink must read this file, so it never changes.

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@calls = thread_local global i32 0, align 4
@dispatch.t = internal constant [3 x ptr] [ptr inttoptr (i64 2 to ptr), ptr inttoptr (i64 3 to ptr), ptr inttoptr (i64 4 to ptr)], align 16
@level = global float 0.0, align 4
@.str = private constant [28 x i8] c"%g %ld %Lg %lu %d %d %d %g\0A\00", align 1

define { i64, double } @summarise(i32 %0, ...) noinline nounwind "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" {
entry:
  %1 = alloca [24 x i8], align 16
  call void @llvm.va_start(ptr %1)
  %2 = getelementptr i8, ptr %1, i64 4
  %3 = load i32, ptr %2, align 4
  %4 = icmp ult i32 %3, 161
  br i1 %4, label %block1, label %block2

block1:
  %5 = getelementptr i8, ptr %1, i64 16
  %6 = load ptr, ptr %5, align 16
  %7 = zext nneg i32 %3 to i64
  %8 = getelementptr i8, ptr %6, i64 %7
  %9 = add nuw nsw i32 %3, 16
  store i32 %9, ptr %2, align 4
  br label %block3

block2:
  %10 = getelementptr i8, ptr %1, i64 8
  %11 = load ptr, ptr %10, align 8
  %12 = getelementptr i8, ptr %11, i64 8
  store ptr %12, ptr %10, align 8
  br label %block3

block3:
  %13 = phi ptr [ %8, %block1 ], [ %11, %block2 ]
  %14 = sext i32 %0 to i64
  %15 = load double, ptr %13, align 8
  %16 = call ptr @llvm.threadlocal.address(ptr @calls)
  %17 = load i32, ptr %16, align 4
  %18 = add nsw i32 %17, 1
  store i32 %18, ptr %16, align 4
  %19 = insertvalue { i64, double } poison, i64 %14, 0
  %20 = insertvalue { i64, double } %19, double %15, 1
  ret { i64, double } %20
}

define void @doubled(ptr sret(i8) %0, ptr byval([32 x i8]) align 8 %1) noinline nounwind "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" {
entry:
  %2 = getelementptr i8, ptr %1, i64 24
  %3 = load i64, ptr %2, align 8
  %4 = shl nsw i64 %3, 1
  store i64 %4, ptr %2, align 8
  call void @llvm.memcpy(ptr %0, ptr %1, i64 32, i1 false)
  ret void
}

define x86_fp80 @scale(x86_fp80 %0, half %1) noinline nounwind "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" {
entry:
  %2 = alloca [16 x i8], align 16
  %3 = alloca [16 x i8], align 16
  %4 = bitcast half %1 to i16
  %5 = zext i16 %4 to i32
  %6 = call float @__hotlink_short_extend_half(i32 %5) nounwind
  store float %6, ptr %2, align 16
  call void asm sideeffect ".byte 0xd9, 0x07, 0xdb, 0x3f", "{rdi},{rsi},~{rax},~{rdi},~{rsi},~{rdx},~{rcx},~{r8},~{r9},~{r10},~{r11},~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},~{st},~{st(1)},~{st(2)},~{st(3)},~{st(4)},~{st(5)},~{st(6)},~{st(7)},~{fpsr},~{flags},~{memory}"(ptr %2, ptr %3)
  %7 = load x86_fp80, ptr %2, align 16
  store x86_fp80 %0, ptr %2, align 16
  store x86_fp80 %7, ptr %3, align 16
  call void asm sideeffect ".byte 0xdb, 0x2f, 0xdb, 0x2e, 0xde, 0xc9, 0xdb, 0x3f", "{rdi},{rsi},~{rax},~{rdi},~{rsi},~{rdx},~{rcx},~{r8},~{r9},~{r10},~{r11},~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},~{st},~{st(1)},~{st(2)},~{st(3)},~{st(4)},~{st(5)},~{st(6)},~{st(7)},~{fpsr},~{flags},~{memory}"(ptr %2, ptr %3)
  %8 = load x86_fp80, ptr %2, align 16
  ret x86_fp80 %8
}

define i128 @third(i128 %0) noinline nounwind "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" {
entry:
  %1 = call i128 @__udivti3(i128 %0, i128 3) nounwind
  ret i128 %1
}

define i32 @checked(i32 %0, i32 %1) noinline nounwind "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" {
entry:
  %2 = call { i32, i1 } @llvm.smul.with.overflow(i32 %0, i32 %1)
  %3 = extractvalue { i32, i1 } %2, 1
  %4 = extractvalue { i32, i1 } %2, 0
  %5 = select i1 %3, i32 -1, i32 %4
  ret i32 %5
}

define void @clamp(ptr %0) noinline nounwind "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" {
entry:
  %1 = load <4 x i32>, ptr %0, align 32
  %2 = getelementptr i8, ptr %0, i64 16
  %3 = load <4 x i32>, ptr %2, align 16
  %4 = icmp sgt <4 x i32> %1, splat (i32 4)
  %5 = icmp sgt <4 x i32> %3, splat (i32 4)
  %6 = shl <4 x i32> %1, splat (i32 1)
  %7 = shl <4 x i32> %3, splat (i32 1)
  %8 = select <4 x i1> %4, <4 x i32> %6, <4 x i32> zeroinitializer
  %9 = select <4 x i1> %5, <4 x i32> %7, <4 x i32> zeroinitializer
  store <4 x i32> %8, ptr %0, align 32
  %10 = getelementptr i8, ptr %0, i64 16
  store <4 x i32> %9, ptr %10, align 16
  ret void
}

define i32 @dispatch(i64 %0) noinline nounwind "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" {
entry:
  %1 = getelementptr [8 x i8], ptr @dispatch.t, i64 %0
  %2 = inttoptr i64 %0 to ptr
  %3 = ptrtoint ptr %2 to i64
  switch i64 %3, label %block1 [
    i64 0, label %block2
    i64 1, label %block3
    i64 2, label %block4
  ]

block1:
  unreachable

block2:
  %4 = call ptr @llvm.threadlocal.address(ptr @calls)
  %5 = load i32, ptr %4, align 4
  %6 = add nsw i32 %5, 1
  store i32 %6, ptr %4, align 4
  br label %block3

block3:
  %7 = call ptr @llvm.threadlocal.address(ptr @calls)
  %8 = load i32, ptr %7, align 4
  %9 = add nsw i32 %8, 2
  store i32 %9, ptr %7, align 4
  br label %block4

block4:
  %10 = call ptr @llvm.threadlocal.address(ptr @calls)
  %11 = load i32, ptr %10, align 4
  ret i32 %11
}

define i32 @main(i32 %0, ptr %1) nounwind "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" {
entry:
  %2 = alloca [16 x i8], align 16
  %3 = alloca [16 x i8], align 16
  %4 = alloca [32 x i8], align 32
  %5 = alloca [32 x i8], align 8
  %6 = alloca [32 x i8], align 8
  store <4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr %4, align 32
  %7 = getelementptr i8, ptr %4, i64 16
  store <4 x i32> <i32 5, i32 6, i32 7, i32 8>, ptr %7, align 16
  call void @clamp(ptr %4) noinline nounwind
  %8 = load atomic i32, ptr @level seq_cst, align 4
  %9 = bitcast i32 %8 to float
  br label %block1

block1:
  %10 = phi float [ %9, %entry ], [ %17, %block1 ]
  %11 = fadd float %10, 1.5
  %12 = bitcast float %10 to i32
  %13 = bitcast float %11 to i32
  %14 = cmpxchg ptr @level, i32 %12, i32 %13 seq_cst seq_cst, align 4
  %15 = extractvalue { i32, i1 } %14, 0
  %16 = extractvalue { i32, i1 } %14, 1
  %17 = bitcast i32 %15 to float
  br i1 %16, label %block2, label %block1

block2:
  %18 = tail call { i64, double } (i32, ...) @summarise(i32 1, double 2.5) noinline nounwind
  %19 = extractvalue { i64, double } %18, 1
  store i64 1, ptr %6, align 8
  %20 = getelementptr i8, ptr %6, i64 8
  store i64 2, ptr %20, align 8
  %21 = getelementptr i8, ptr %6, i64 16
  store i64 3, ptr %21, align 8
  %22 = getelementptr i8, ptr %6, i64 24
  %23 = sext i32 %0 to i64
  store i64 %23, ptr %22, align 8
  call void @doubled(ptr sret(i8) %5, ptr byval([32 x i8]) align 8 %6) noinline nounwind
  %24 = getelementptr i8, ptr %5, i64 24
  %25 = load i64, ptr %24, align 8
  %26 = mul nsw i32 %0, 3
  %27 = sext i32 %26 to i64
  store i64 %27, ptr %2, align 16
  call void asm sideeffect ".byte 0xdf, 0x2f, 0xdb, 0x3f", "{rdi},{rsi},~{rax},~{rdi},~{rsi},~{rdx},~{rcx},~{r8},~{r9},~{r10},~{r11},~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},~{st},~{st(1)},~{st(2)},~{st(3)},~{st(4)},~{st(5)},~{st(6)},~{st(7)},~{fpsr},~{flags},~{memory}"(ptr %2, ptr %3)
  %28 = load x86_fp80, ptr %2, align 16
  %29 = sitofp i32 %0 to float
  %30 = fmul float %29, 0.5
  %31 = fpext float %30 to double
  %32 = call i64 @__hotlink_short_round(double %31, i64 10, i64 15) nounwind
  %33 = trunc i64 %32 to i16
  %34 = bitcast i16 %33 to half
  %35 = tail call x86_fp80 @scale(x86_fp80 %28, half %34) noinline nounwind
  %36 = sext i32 %0 to i128
  %37 = shl nsw i128 %36, 64
  %38 = tail call i128 @third(i128 %37) noinline nounwind
  %39 = trunc i128 %38 to i64
  %40 = shl i32 %0, 20
  %41 = shl i32 %0, 12
  %42 = tail call i32 @checked(i32 %40, i32 %41) noinline nounwind
  %43 = getelementptr i8, ptr %4, i64 24
  %44 = load i32, ptr %43, align 8
  %45 = tail call i32 @dispatch(i64 %23) noinline nounwind
  %46 = load atomic i32, ptr @level seq_cst, align 4
  %47 = bitcast i32 %46 to float
  %48 = fpext float %47 to double
  %49 = tail call i32 (ptr, ...) @printf(ptr @.str, double %19, i64 %25, x86_fp80 %35, i64 %39, i32 %42, i32 %44, i32 %45, double %48) nounwind
  ret i32 0
}

define linkonce_odr float @__hotlink_short_extend_half(i32 %0) nounwind {
entry:
  %1 = and i32 %0, 32767
  %2 = shl i32 %1, 13
  %3 = add i32 %2, 939524096
  %4 = sitofp i32 %1 to float
  %5 = fmul float %4, 5.960464477539063e-8
  %6 = bitcast float %5 to i32
  %7 = icmp ult i32 %1, 1024
  %8 = select i1 %7, i32 %6, i32 %3
  %9 = icmp ugt i32 %1, 31744
  %10 = select i1 %9, i32 2143289344, i32 2139095040
  %11 = or i32 %2, %10
  %12 = icmp ult i32 %1, 31744
  %13 = select i1 %12, i32 %8, i32 %11
  %14 = and i32 %0, 32768
  %15 = shl i32 %14, 16
  %16 = or i32 %13, %15
  %17 = bitcast i32 %16 to float
  ret float %17
}

define linkonce_odr i64 @__hotlink_short_round(double %0, i64 %1, i64 %2) nounwind {
entry:
  %3 = bitcast double %0 to i64
  %4 = and i64 %3, 9223372036854775807
  %5 = xor i64 %3, %4
  %6 = lshr i64 %5, 48
  %7 = sub i64 52, %1
  %8 = icmp ult i64 %4, 9218868437227405312
  br i1 %8, label %block1, label %block2

block1:
  %9 = add i64 %2, 1024
  %10 = shl i64 %9, 52
  %11 = sub i64 %10, 1
  %12 = call i64 @llvm.umin(i64 %4, i64 %11)
  %13 = or i64 %12, %5
  %14 = bitcast i64 %13 to double
  %15 = lshr i64 %12, 52
  %16 = sub i64 1024, %2
  %17 = call i64 @llvm.umax(i64 %15, i64 %16)
  %18 = add i64 %17, %7
  %19 = shl i64 %18, 52
  %20 = or i64 %19, %5
  %21 = bitcast i64 %20 to double
  %22 = fadd double %14, %21
  %23 = bitcast double %22 to i64
  %24 = sub i64 %23, %20
  %25 = sub i64 %17, %16
  %26 = shl i64 %25, %1
  %27 = add i64 %26, %24
  %28 = or i64 %27, %6
  ret i64 %28

block2:
  %29 = icmp ugt i64 %4, 9218868437227405312
  %30 = select i1 %29, i64 2251799813685248, i64 0
  %31 = or i64 %4, %30
  %32 = lshr i64 %31, %7
  %33 = and i64 %32, 32767
  %34 = or i64 %33, %6
  ret i64 %34
}

declare i32 @printf(ptr, ...) nounwind "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87"
declare i128 @__udivti3(i128, i128)

!hotlink.subset.v1 = !{}
