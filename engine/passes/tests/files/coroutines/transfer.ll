; passes: coroutines
; In an entry, the next coroutine is a tail call. A `byval` argument is copied to the frame.

declare ptr @choose(ptr, ptr)

define void @task(ptr %memory, ptr byval([3 x i64]) %awaiter) presplitcoroutine {
  %id = call token @llvm.coro.id(i32 16, ptr null, ptr null, ptr null)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  br label %await
await:
  %save = call token @llvm.coro.save(ptr null)
  call void @llvm.coro.await.suspend.handle(ptr %awaiter, ptr %handle, ptr @choose)
  %way = call i8 @llvm.coro.suspend(token %save, i1 false)
  switch i8 %way, label %end [ i8 0, label %await ]
end:
  %in.entry = call i1 @llvm.coro.end(ptr null, i1 false)
  ret void
}

; ---- expected on x86_64
;
; define void @task(ptr %0, ptr byval([24 x i8]) align 8 %1) {
; entry:
;   store ptr @task.resume, ptr %0, align 8
;   %2 = getelementptr i8, ptr %0, i64 8
;   store ptr @task.destroy, ptr %2, align 8
;   %3 = getelementptr i8, ptr %0, i64 16
;   call void @llvm.memcpy(ptr %3, ptr %1, i64 24, i1 false)
;   br label %block1
;
; block1:
;   br label %block2
;
; block2:
;   %4 = getelementptr i8, ptr %0, i64 40
;   store i32 0, ptr %4, align 4
;   %5 = getelementptr i8, ptr %0, i64 16
;   %6 = call ptr @choose(ptr %5, ptr %0)
;   %7 = load ptr, ptr %6, align 8
;   call void %7(ptr %6)
;   br label %block3
;
; block3:
;   %8 = phi i8 [ -1, %block2 ]
;   switch i8 %8, label %block4 [
;     i8 0, label %block2
;   ]
;
; block4:
;   br label %block5
;
; block5:
;   ret void
;
; block6:
;   unreachable
; }
;
; define internal void @task.resume(ptr %0) {
; entry:
;   %1 = getelementptr i8, ptr %0, i64 40
;   %2 = load i32, ptr %1, align 4
;   switch i32 %2, label %block1 [
;   ]
;
; block1:
;   br label %block2
;
; block2:
;   %3 = phi i8 [ 0, %block1 ]
;   switch i8 %3, label %block3 [
;     i8 0, label %block4
;   ]
;
; block3:
;   ret void
;
; block4:
;   %4 = getelementptr i8, ptr %0, i64 40
;   store i32 0, ptr %4, align 4
;   %5 = getelementptr i8, ptr %0, i64 16
;   %6 = call ptr @choose(ptr %5, ptr %0)
;   %7 = load ptr, ptr %6, align 8
;   musttail call void %7(ptr %6)
;   ret void
;
; block5:
;   unreachable
;
; block6:
;   unreachable
; }
;
; define internal void @task.destroy(ptr %0) {
; entry:
;   %1 = getelementptr i8, ptr %0, i64 40
;   %2 = load i32, ptr %1, align 4
;   switch i32 %2, label %block1 [
;   ]
;
; block1:
;   br label %block2
;
; block2:
;   %3 = phi i8 [ 1, %block1 ]
;   switch i8 %3, label %block3 [
;     i8 0, label %block4
;   ]
;
; block3:
;   ret void
;
; block4:
;   %4 = getelementptr i8, ptr %0, i64 40
;   store i32 0, ptr %4, align 4
;   %5 = getelementptr i8, ptr %0, i64 16
;   %6 = call ptr @choose(ptr %5, ptr %0)
;   %7 = load ptr, ptr %6, align 8
;   musttail call void %7(ptr %6)
;   ret void
;
; block5:
;   unreachable
;
; block6:
;   unreachable
; }
