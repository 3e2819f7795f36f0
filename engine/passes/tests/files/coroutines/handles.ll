; passes: coroutines

declare i32 @__gxx_personality_v0(...)

define i1 @inspect(ptr %handle, ptr %out) {
  %promise = call ptr @llvm.coro.promise(ptr %handle, i32 64, i1 false)
  store ptr %promise, ptr %out
  %again = call ptr @llvm.coro.promise(ptr %out, i32 4, i1 true)
  %done = call i1 @llvm.coro.done(ptr %again)
  ret i1 %done
}

define void @drive(ptr %handle) personality ptr @__gxx_personality_v0 {
  invoke void @llvm.coro.resume(ptr %handle) to label %next unwind label %failed
next:
  %noop = call ptr @llvm.coro.noop()
  %destroy = call ptr @llvm.coro.subfn.addr(ptr %noop, i8 1)
  call fastcc void %destroy(ptr %noop)
  ret void
failed:
  %exception = landingpad { ptr, i32 } cleanup
  call void @llvm.coro.destroy(ptr %handle)
  resume { ptr, i32 } %exception
}

; ---- expected on x86_64
;
; define i1 @inspect(ptr %0, ptr %1) {
; entry:
;   %2 = getelementptr i8, ptr %0, i64 64
;   store ptr %2, ptr %1, align 8
;   %3 = getelementptr i8, ptr %1, i64 -16
;   %4 = load ptr, ptr %3, align 8
;   %5 = icmp eq ptr %4, null
;   ret i1 %5
; }
;
; define void @drive(ptr %0) personality ptr @__gxx_personality_v0 {
; entry:
;   %1 = load ptr, ptr %0, align 8
;   invoke void %1(ptr %0) to label %block1 unwind label %block2
;
; block1:
;   %2 = load ptr, ptr getelementptr (i8, ptr @__hotlink_coroutine_noop, i64 8), align 8
;   call fastcc void %2(ptr @__hotlink_coroutine_noop)
;   ret void
;
; block2:
;   %3 = landingpad { ptr, i32 } cleanup
;   %4 = getelementptr i8, ptr %0, i64 8
;   %5 = load ptr, ptr %4, align 8
;   call void %5(ptr %0)
;   resume { ptr, i32 } %3
; }
