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
; @task is refused: `llvm.coro.id` is used in a function that is not marked `presplitcoroutine`
