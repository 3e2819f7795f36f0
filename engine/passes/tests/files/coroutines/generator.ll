; passes: coroutines
; The promise follows the two entries. `%limit` and `%i` outlive a suspension, and `%scratch` stays on the stack.

declare void @free(ptr)
declare ptr @malloc(i64)
declare void @use(ptr)

define ptr @count(i32 %limit) presplitcoroutine {
entry:
  %promise = alloca i32, align 32
  %scratch = alloca i64
  %id = call token @llvm.coro.id(i32 16, ptr %promise, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %resumed ]
  call void @llvm.lifetime.start.p0(ptr %scratch)
  call void @use(ptr %scratch)
  call void @llvm.lifetime.end.p0(ptr %scratch)
  store i32 %i, ptr %promise
  %way = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %way, label %end [ i8 0, label %resumed
                               i8 1, label %cleanup ]
resumed:
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %limit
  br i1 %more, label %loop, label %last
last:
  %final = call i8 @llvm.coro.suspend(token none, i1 true)
  %destroyed = icmp eq i8 %final, 1
  br i1 %destroyed, label %cleanup, label %end
cleanup:
  %allocated = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %allocated)
  br label %end
end:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
}

; ---- expected on x86_64
;
; define ptr @count(i32 %0) {
; entry:
;   %1 = alloca [4 x i8], align 4
;   store i32 %0, ptr %1, align 4
;   %2 = alloca [8 x i8], align 8
;   %3 = call ptr @malloc(i64 64)
;   store ptr @count.resume, ptr %3, align 8
;   %4 = getelementptr i8, ptr %3, i64 8
;   store ptr @count.destroy, ptr %4, align 8
;   %5 = getelementptr i8, ptr %3, i64 36
;   call void @llvm.memcpy(ptr %5, ptr %1, i64 4, i1 false)
;   br label %block1
;
; block1:
;   br label %block2
;
; block2:
;   %6 = phi i32 [ 0, %block1 ], [ %11, %block4 ]
;   %7 = getelementptr i8, ptr %3, i64 40
;   store i32 %6, ptr %7, align 4
;   call void @llvm.lifetime.start(ptr %2)
;   call void @use(ptr %2)
;   call void @llvm.lifetime.end(ptr %2)
;   %8 = getelementptr i8, ptr %3, i64 32
;   store i32 %6, ptr %8, align 4
;   %9 = getelementptr i8, ptr %3, i64 44
;   store i32 0, ptr %9, align 4
;   br label %block3
;
; block3:
;   %10 = phi i8 [ -1, %block2 ]
;   switch i8 %10, label %block8 [
;     i8 0, label %block4
;     i8 1, label %block7
;   ]
;
; block4:
;   %11 = add i32 %6, 1
;   %12 = icmp slt i32 %11, %0
;   br i1 %12, label %block2, label %block5
;
; block5:
;   %13 = getelementptr i8, ptr %3, i64 44
;   store i32 1, ptr %13, align 4
;   store ptr null, ptr %3, align 8
;   br label %block6
;
; block6:
;   %14 = phi i8 [ -1, %block5 ]
;   %15 = icmp eq i8 %14, 1
;   br i1 %15, label %block7, label %block8
;
; block7:
;   call void @free(ptr %3)
;   br label %block8
;
; block8:
;   br label %block9
;
; block9:
;   ret ptr %3
;
; block10:
;   unreachable
;
; block11:
;   unreachable
; }
;
; define internal void @count.resume(ptr %0) {
; entry:
;   %1 = alloca [4 x i8], align 4
;   %2 = alloca [4 x i8], align 4
;   %3 = alloca [8 x i8], align 8
;   %4 = getelementptr i8, ptr %0, i64 44
;   %5 = load i32, ptr %4, align 4
;   switch i32 %5, label %block1 [
;   ]
;
; block1:
;   %6 = getelementptr i8, ptr %0, i64 36
;   %7 = load i32, ptr %6, align 4
;   store i32 %7, ptr %1, align 4
;   %8 = getelementptr i8, ptr %0, i64 40
;   %9 = load i32, ptr %8, align 4
;   store i32 %9, ptr %2, align 4
;   br label %block2
;
; block2:
;   %10 = phi i8 [ -1, %block4 ], [ 0, %block1 ]
;   switch i8 %10, label %block8 [
;     i8 0, label %block3
;     i8 1, label %block7
;   ]
;
; block3:
;   %11 = load i32, ptr %2, align 4
;   %12 = add i32 %11, 1
;   %13 = load i32, ptr %1, align 4
;   %14 = icmp slt i32 %12, %13
;   br i1 %14, label %block4, label %block5
;
; block4:
;   %15 = phi i32 [ %12, %block3 ]
;   store i32 %15, ptr %2, align 4
;   %16 = load i32, ptr %2, align 4
;   %17 = getelementptr i8, ptr %0, i64 40
;   store i32 %16, ptr %17, align 4
;   call void @llvm.lifetime.start(ptr %3)
;   call void @use(ptr %3)
;   call void @llvm.lifetime.end(ptr %3)
;   %18 = load i32, ptr %2, align 4
;   %19 = getelementptr i8, ptr %0, i64 32
;   store i32 %18, ptr %19, align 4
;   %20 = getelementptr i8, ptr %0, i64 44
;   store i32 0, ptr %20, align 4
;   br label %block2
;
; block5:
;   %21 = getelementptr i8, ptr %0, i64 44
;   store i32 1, ptr %21, align 4
;   store ptr null, ptr %0, align 8
;   br label %block6
;
; block6:
;   %22 = phi i8 [ -1, %block5 ]
;   %23 = icmp eq i8 %22, 1
;   br i1 %23, label %block7, label %block8
;
; block7:
;   call void @free(ptr %0)
;   br label %block8
;
; block8:
;   ret void
;
; block9:
;   unreachable
;
; block10:
;   unreachable
;
; block11:
;   unreachable
; }
;
; define internal void @count.destroy(ptr %0) {
; entry:
;   %1 = alloca [4 x i8], align 4
;   %2 = alloca [4 x i8], align 4
;   %3 = alloca [8 x i8], align 8
;   %4 = getelementptr i8, ptr %0, i64 44
;   %5 = load i32, ptr %4, align 4
;   switch i32 %5, label %block1 [
;     i32 0, label %block2
;   ]
;
; block1:
;   br label %block7
;
; block2:
;   %6 = getelementptr i8, ptr %0, i64 36
;   %7 = load i32, ptr %6, align 4
;   store i32 %7, ptr %1, align 4
;   %8 = getelementptr i8, ptr %0, i64 40
;   %9 = load i32, ptr %8, align 4
;   store i32 %9, ptr %2, align 4
;   br label %block3
;
; block3:
;   %10 = phi i8 [ -1, %block5 ], [ 1, %block2 ]
;   switch i8 %10, label %block9 [
;     i8 0, label %block4
;     i8 1, label %block8
;   ]
;
; block4:
;   %11 = load i32, ptr %2, align 4
;   %12 = add i32 %11, 1
;   %13 = load i32, ptr %1, align 4
;   %14 = icmp slt i32 %12, %13
;   br i1 %14, label %block5, label %block6
;
; block5:
;   %15 = phi i32 [ %12, %block4 ]
;   store i32 %15, ptr %2, align 4
;   %16 = load i32, ptr %2, align 4
;   %17 = getelementptr i8, ptr %0, i64 40
;   store i32 %16, ptr %17, align 4
;   call void @llvm.lifetime.start(ptr %3)
;   call void @use(ptr %3)
;   call void @llvm.lifetime.end(ptr %3)
;   %18 = load i32, ptr %2, align 4
;   %19 = getelementptr i8, ptr %0, i64 32
;   store i32 %18, ptr %19, align 4
;   %20 = getelementptr i8, ptr %0, i64 44
;   store i32 0, ptr %20, align 4
;   br label %block3
;
; block6:
;   %21 = getelementptr i8, ptr %0, i64 44
;   store i32 1, ptr %21, align 4
;   store ptr null, ptr %0, align 8
;   br label %block7
;
; block7:
;   %22 = phi i8 [ -1, %block6 ], [ 1, %block1 ]
;   %23 = icmp eq i8 %22, 1
;   br i1 %23, label %block8, label %block9
;
; block8:
;   call void @free(ptr %0)
;   br label %block9
;
; block9:
;   ret void
;
; block10:
;   unreachable
;
; block11:
;   unreachable
; }
