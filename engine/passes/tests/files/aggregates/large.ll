; A large aggregate lives in memory. Phis copy, so two can swap, and a chain of insertions works in place.
; passes: aggregates

%Large = type { i8, [50 x { i16, i16 }] }

define %Large @swap(%Large %given, i32 %turns) {
entry:
  %one = insertvalue %Large zeroinitializer, i8 1, 0
  %two = insertvalue %Large %one, { i16, i16 } { i16 2, i16 3 }, 1, 49
  br label %loop
loop:
  %a = phi %Large [ %given, %entry ], [ %b, %loop ]
  %b = phi %Large [ %two, %entry ], [ %a, %loop ]
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %done = icmp eq i32 %i, %turns
  br i1 %done, label %exit, label %loop
exit:
  ret %Large %a
}

define i16 @pick(i1 %which, ptr %at) {
  %loaded = load %Large, ptr %at
  %changed = insertvalue %Large %loaded, i16 10, 1, 49, 1
  %swapped = call %Large @swap(%Large %changed, i32 4)
  store %Large %swapped, ptr %at
  %chosen = select i1 %which, %Large %swapped, %Large %loaded
  %array = extractvalue %Large %chosen, 1
  %pair = extractvalue [50 x { i16, i16 }] %array, 49
  %member = extractvalue { i16, i16 } %pair, 1
  ret i16 %member
}

define i32 @main() {
  %at = alloca %Large
  store %Large zeroinitializer, ptr %at
  %zero = call i16 @pick(i1 false, ptr %at)
  %three = call i16 @pick(i1 true, ptr %at)
  %also_three = call i16 @pick(i1 false, ptr %at)
  %nine = mul i16 %three, %also_three
  %sum = add i16 %nine, %zero
  %status = zext i16 %sum to i32
  ret i32 %status
}

; ---- expected on x86_64
;
; %struct.0 = type { i8, [50 x { i16, i16 }] }
;
; define %struct.0 @swap(%struct.0 %0, i32 %1) {
; entry:
;   %2 = alloca [202 x i8], align 2
;   %3 = alloca [202 x i8], align 2
;   %4 = alloca [202 x i8], align 2
;   %5 = alloca [202 x i8], align 2
;   %6 = alloca [202 x i8], align 2
;   %7 = alloca [202 x i8], align 2
;   store %struct.0 %0, ptr %2, align 1
;   call void @llvm.memset(ptr %3, i8 0, i64 202, i1 false)
;   store i8 1, ptr %3, align 1
;   %8 = getelementptr i8, ptr %3, i64 198
;   store i16 2, ptr %8, align 1
;   %9 = getelementptr i8, ptr %8, i64 2
;   store i16 3, ptr %9, align 1
;   call void @llvm.memcpy(ptr %4, ptr %2, i64 202, i1 false)
;   call void @llvm.memcpy(ptr %6, ptr %3, i64 202, i1 false)
;   br label %block1
;
; block1:
;   %10 = phi i32 [ 1, %entry ], [ %11, %block1 ]
;   call void @llvm.memcpy(ptr %5, ptr %4, i64 202, i1 false)
;   call void @llvm.memcpy(ptr %7, ptr %6, i64 202, i1 false)
;   %11 = add i32 %10, 1
;   %12 = icmp eq i32 %10, %1
;   call void @llvm.memcpy(ptr %4, ptr %7, i64 202, i1 false)
;   call void @llvm.memcpy(ptr %6, ptr %5, i64 202, i1 false)
;   br i1 %12, label %block2, label %block1
;
; block2:
;   %13 = load %struct.0, ptr %5, align 1
;   ret %struct.0 %13
; }
;
; %struct.0 = type { i8, [50 x { i16, i16 }] }
;
; define i16 @pick(i1 %0, ptr %1) {
; entry:
;   %2 = alloca [202 x i8], align 2
;   %3 = alloca [202 x i8], align 2
;   %4 = alloca [202 x i8], align 2
;   call void @llvm.memcpy(ptr %3, ptr %1, i64 202, i1 false)
;   call void @llvm.memcpy(ptr %4, ptr %3, i64 202, i1 false)
;   %5 = getelementptr i8, ptr %4, i64 200
;   store i16 10, ptr %5, align 1
;   %6 = load %struct.0, ptr %4, align 1
;   %7 = call %struct.0 @swap(%struct.0 %6, i32 4)
;   store %struct.0 %7, ptr %2, align 1
;   store %struct.0 %7, ptr %1, align 2
;   %8 = select i1 %0, ptr %2, ptr %3
;   %9 = getelementptr i8, ptr %8, i64 2
;   %10 = getelementptr i8, ptr %9, i64 196
;   %11 = load i16, ptr %10, align 1
;   %12 = getelementptr i8, ptr %10, i64 2
;   %13 = load i16, ptr %12, align 1
;   ret i16 %13
; }
