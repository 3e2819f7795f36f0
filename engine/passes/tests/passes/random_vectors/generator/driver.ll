@input = internal global [512 x i32] zeroinitializer, align 16
@output = internal global [256 x i64] zeroinitializer, align 16
@format = private constant [17 x i8] c"case%d: %016llx\0A\00"

declare i32 @printf(ptr, ...)

; Random words, of which many are small numbers or floats of a moderate size.
define internal void @fill(i64 %seed) {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %state = phi i64 [ %seed, %entry ], [ %stirred, %loop ]
  %product = mul i64 %state, 6364136223846793005
  %stirred = add i64 %product, 1442695040888963407
  %high = lshr i64 %stirred, 30
  %any = trunc i64 %high to i32
  %small = ashr i32 %any, 30
  %fraction = and i32 %any, -2080374785
  %moderate = or i32 %fraction, 1073741824
  %is_small = icmp slt i64 %stirred, -4611686018427387904
  %is_moderate = icmp sgt i64 %stirred, 4611686018427387904
  %plain = select i1 %is_small, i32 %small, i32 %any
  %word = select i1 %is_moderate, i32 %moderate, i32 %plain
  %address = getelementptr i32, ptr @input, i64 %at
  store i32 %word, ptr %address
  %next = add i64 %at, 1
  %done = icmp eq i64 %next, 512
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define internal i64 @absorb(i64 %start) {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %digest = phi i64 [ %start, %entry ], [ %turned, %loop ]
  %address = getelementptr i64, ptr @output, i64 %at
  %word = load i64, ptr %address
  %mixed = xor i64 %digest, %word
  %product = mul i64 %mixed, 6364136223846793005
  %turned = call i64 @llvm.fshl.i64(i64 %product, i64 %product, i64 29)
  %next = add i64 %at, 1
  %done = icmp eq i64 %next, 256
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %turned
}

define internal void @run(ptr %case, i32 %number) {
entry:
  br label %loop
loop:
  %round = phi i64 [ 0, %entry ], [ %next, %loop ]
  %digest = phi i64 [ 0, %entry ], [ %absorbed, %loop ]
  call void @fill(i64 %round)
  call void @llvm.memset.p0.i64(ptr @output, i8 90, i64 2048, i1 false)
  call void %case(ptr @input, ptr getelementptr (i8, ptr @output, i64 17))
  %absorbed = call i64 @absorb(i64 %digest)
  %next = add i64 %round, 1
  %done = icmp eq i64 %next, 24
  br i1 %done, label %exit, label %loop
exit:
  call i32 (ptr, ...) @printf(ptr @format, i32 %number, i64 %absorbed)
  ret void
}

