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
; @count is refused: `llvm.coro.id` is used in a function that is not marked `presplitcoroutine`
