; The buffer points to a jmp_buf in the frame.
; passes: builtin-setjmp

@buffer = global [5 x ptr] zeroinitializer

define void @jump() noinline {
  call void @llvm.eh.sjlj.longjmp(ptr @buffer)
  unreachable
}

define i32 @catch() noinline {
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  store ptr %frame, ptr @buffer
  %stack = call ptr @llvm.stacksave.p0()
  store ptr %stack, ptr getelementptr (ptr, ptr @buffer, i64 2)
  %jumped = call i32 @llvm.eh.sjlj.setjmp(ptr @buffer)
  %is_first = icmp eq i32 %jumped, 0
  br i1 %is_first, label %first, label %second
first:
  call void @jump()
  ret i32 1
second:
  ret i32 42
}

declare i32 @llvm.eh.sjlj.setjmp(ptr)
declare void @llvm.eh.sjlj.longjmp(ptr)
declare ptr @llvm.frameaddress.p0(i32)
declare ptr @llvm.stacksave.p0()

; ---- expected on x86_64
;
; define void @jump() noinline {
; entry:
;   %0 = load ptr, ptr getelementptr (i8, ptr @buffer, i64 8), align 8
;   call void @_longjmp(ptr %0, i32 1) nounwind
;   unreachable
; }
;
; define i32 @catch() noinline {
; entry:
;   %0 = alloca [320 x i8], align 16
;   %1 = call ptr @llvm.frameaddress(i32 0)
;   store ptr %1, ptr @buffer, align 8
;   %2 = call ptr @llvm.stacksave()
;   store ptr %2, ptr getelementptr (i8, ptr @buffer, i64 16), align 8
;   store ptr %0, ptr getelementptr (i8, ptr @buffer, i64 8), align 8
;   %3 = call i32 @_setjmp(ptr %0) nounwind returns_twice
;   %4 = icmp eq i32 %3, 0
;   br i1 %4, label %block1, label %block2
;
; block1:
;   call void @jump() noinline
;   ret i32 1
;
; block2:
;   ret i32 42
; }
