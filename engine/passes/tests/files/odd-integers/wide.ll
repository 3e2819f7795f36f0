; Above 128 bits a value is a stack slot, which is used again once the value is dead. Long ones get loops.
; passes: odd-integers

define i64 @short(ptr %at, i64 %x) {
  %a = load i192, ptr %at
  %b = zext i64 %x to i192
  %product = mul i192 %a, %b
  %square = mul i192 %product, %product
  %r = trunc i192 %square to i64
  ret i64 %r
}

define void @long(ptr %at) {
  %old = load i65535, ptr %at
  %new = add i65535 %old, -1
  store i65535 %new, ptr %at
  ret void
}

; ---- expected on x86_64
;
; define i64 @short(ptr %0, i64 %1) {
; entry:
;   %2 = alloca [24 x i8], align 8
;   %3 = alloca [24 x i8], align 8
;   %4 = alloca [24 x i8], align 8
;   call void @llvm.memcpy(ptr %2, ptr %0, i64 24, i1 false)
;   store i64 %1, ptr %3, align 8
;   %5 = getelementptr i8, ptr %3, i64 8
;   store i64 0, ptr %5, align 8
;   %6 = getelementptr i8, ptr %5, i64 8
;   store i64 0, ptr %6, align 8
;   call void @__hotlink_wide_multiply(ptr %4, ptr %2, ptr %3, i64 3) nounwind
;   call void @__hotlink_wide_multiply(ptr %3, ptr %4, ptr %4, i64 3) nounwind
;   %7 = load i64, ptr %3, align 8
;   ret i64 %7
; }
;
; define void @long(ptr %0) "probe-stack"="inline-asm" {
; entry:
;   %1 = alloca [8192 x i8], align 8
;   %2 = alloca [8192 x i8], align 8
;   %3 = alloca [8192 x i8], align 8
;   call void @llvm.memcpy(ptr %1, ptr %0, i64 8192, i1 false)
;   %4 = trunc i64 -1 to i8
;   call void @llvm.memset(ptr %2, i8 %4, i64 8192, i1 false)
;   %5 = getelementptr i8, ptr %2, i64 8184
;   store i64 9223372036854775807, ptr %5, align 8
;   br label %block1
;
; block1:
;   %6 = phi i64 [ 0, %entry ], [ %19, %block1 ]
;   %7 = phi i64 [ 0, %entry ], [ %18, %block1 ]
;   %8 = getelementptr [8 x i8], ptr %1, i64 %6
;   %9 = load i64, ptr %8, align 8
;   %10 = getelementptr [8 x i8], ptr %2, i64 %6
;   %11 = load i64, ptr %10, align 8
;   %12 = add i64 %9, %11
;   %13 = add i64 %12, %7
;   %14 = getelementptr [8 x i8], ptr %3, i64 %6
;   store i64 %13, ptr %14, align 8
;   %15 = icmp ult i64 %12, %9
;   %16 = icmp ult i64 %13, %12
;   %17 = or i1 %15, %16
;   %18 = zext i1 %17 to i64
;   %19 = add i64 %6, 1
;   %20 = icmp ult i64 %19, 1024
;   br i1 %20, label %block1, label %block2
;
; block2:
;   %21 = getelementptr i8, ptr %3, i64 8184
;   %22 = load i64, ptr %21, align 8
;   %23 = and i64 %22, 9223372036854775807
;   %24 = getelementptr i8, ptr %3, i64 8184
;   store i64 %23, ptr %24, align 8
;   call void @llvm.memcpy(ptr %0, ptr %3, i64 8192, i1 false)
;   ret void
; }
