; What is misaligned goes to libatomic, as it does in native code.
; passes: atomics

define i32 @misaligned(ptr %at) {
  %value = load atomic i32, ptr %at seq_cst, align 1
  store atomic i32 %value, ptr %at seq_cst, align 2
  %old = atomicrmw add ptr %at, i32 1 seq_cst, align 2
  ret i32 %old
}

; ---- expected on x86_64
;
; define i32 @misaligned(ptr %0) {
; entry:
;   %1 = alloca [4 x i8], align 16
;   %2 = alloca [4 x i8], align 16
;   %3 = alloca [4 x i8], align 16
;   %4 = alloca [4 x i8], align 16
;   call void @__atomic_load(i64 4, ptr %0, ptr %1, i32 5) nounwind
;   %5 = load i32, ptr %1, align 16
;   store i32 %5, ptr %2, align 16
;   call void @__atomic_store(i64 4, ptr %0, ptr %2, i32 5) nounwind
;   %6 = load i32, ptr %0, align 2
;   br label %block1
;
; block1:
;   %7 = phi i32 [ %6, %entry ], [ %10, %block1 ]
;   %8 = add i32 %7, 1
;   store i32 %7, ptr %3, align 16
;   store i32 %8, ptr %4, align 16
;   %9 = call i8 @__atomic_compare_exchange(i64 4, ptr %0, ptr %3, ptr %4, i32 5, i32 5) nounwind
;   %10 = load i32, ptr %3, align 16
;   %11 = icmp eq i32 %10, %7
;   br i1 %11, label %block2, label %block1
;
; block2:
;   ret i32 %7
; }
