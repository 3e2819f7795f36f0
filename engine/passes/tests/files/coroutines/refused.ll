; passes: coroutines

declare void @use(ptr)

define void @dynamic(ptr %memory, i64 %count) presplitcoroutine {
  %id = call token @llvm.coro.id(i32 16, ptr null, ptr null, ptr null)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %array = alloca i8, i64 %count
  %way = call i8 @llvm.coro.suspend(token none, i1 false)
  call void @use(ptr %array)
  ret void
}

define void @before_begin() presplitcoroutine {
  %way = call i8 @llvm.coro.suspend(token none, i1 false)
  ret void
}

define i64 @unmarked() {
  %size = call i64 @llvm.coro.size.i64()
  ret i64 %size
}

define void @mistyped(i32 %handle) {
  call void @llvm.coro.resume(i32 %handle)
  ret void
}

define ptr @variable_alignment(ptr %handle, i32 %align) {
  %promise = call ptr @llvm.coro.promise(ptr %handle, i32 %align, i1 false)
  ret ptr %promise
}

define i1 @other_lowering() {
  %unwinds = call i1 (...) @llvm.coro.suspend.retcon.i1()
  ret i1 %unwinds
}

; ---- expected on x86_64
;
; @dynamic is refused: a variable-length array or a dynamic `alloca` that lives across a suspension is not supported
;
; @before_begin is refused: `llvm.coro.save` is used where `llvm.coro.begin` may not have run
;
; @unmarked is refused: `llvm.coro.size` is used in a function that is not marked `presplitcoroutine`
;
; @mistyped is refused: `llvm.coro.resume` is called with the wrong type
;
; @variable_alignment is refused: argument 2 of `llvm.coro.promise` must be a constant
;
; @other_lowering is refused: the intrinsic `llvm.coro.suspend.retcon` is not supported
;
; @dynamic.resume is refused: a variable-length array or a dynamic `alloca` that lives across a suspension is not supported
;
; @dynamic.destroy is refused: a variable-length array or a dynamic `alloca` that lives across a suspension is not supported
;
; @before_begin.resume is refused: `llvm.coro.save` is used where `llvm.coro.begin` may not have run
;
; @before_begin.destroy is refused: `llvm.coro.save` is used where `llvm.coro.begin` may not have run
