; The forms of `operator new` and `operator delete` that C++ defines by calls of the others.

declare ptr @_Znwm(i64)
declare void @_ZdlPv(ptr)

define weak ptr @_Znam(i64 %size) {
  %block = call ptr @_Znwm(i64 %size)
  ret ptr %block
}

define weak ptr @_ZnwmRKSt9nothrow_t(i64 %size, ptr %tag) personality ptr @__gxx_personality_v0 {
  %block = invoke ptr @_Znwm(i64 %size) to label %done unwind label %failed
done:
  ret ptr %block
failed:
  %thrown = landingpad { ptr, i32 } catch ptr null
  call void @discard({ ptr, i32 } %thrown)
  ret ptr null
}

define weak ptr @_ZnamRKSt9nothrow_t(i64 %size, ptr %tag) personality ptr @__gxx_personality_v0 {
  %block = invoke ptr @_Znam(i64 %size) to label %done unwind label %failed
done:
  ret ptr %block
failed:
  %thrown = landingpad { ptr, i32 } catch ptr null
  call void @discard({ ptr, i32 } %thrown)
  ret ptr null
}

define weak void @_ZdaPv(ptr %block) {
  call void @_ZdlPv(ptr %block)
  ret void
}

define weak void @_ZdlPvm(ptr %block, i64 %size) {
  call void @_ZdlPv(ptr %block)
  ret void
}

define weak void @_ZdlPvRKSt9nothrow_t(ptr %block, ptr %tag) {
  call void @_ZdlPv(ptr %block)
  ret void
}

define weak void @_ZdaPvm(ptr %block, i64 %size) {
  call void @_ZdaPv(ptr %block)
  ret void
}

define weak void @_ZdaPvRKSt9nothrow_t(ptr %block, ptr %tag) {
  call void @_ZdaPv(ptr %block)
  ret void
}

; The same for over-aligned types.

declare ptr @_ZnwmSt11align_val_t(i64, i64)
declare void @_ZdlPvSt11align_val_t(ptr, i64)

define weak ptr @_ZnamSt11align_val_t(i64 %size, i64 %align) {
  %block = call ptr @_ZnwmSt11align_val_t(i64 %size, i64 %align)
  ret ptr %block
}

define weak ptr @_ZnwmSt11align_val_tRKSt9nothrow_t(i64 %size, i64 %align, ptr %tag) personality ptr @__gxx_personality_v0 {
  %block = invoke ptr @_ZnwmSt11align_val_t(i64 %size, i64 %align) to label %done unwind label %failed
done:
  ret ptr %block
failed:
  %thrown = landingpad { ptr, i32 } catch ptr null
  call void @discard({ ptr, i32 } %thrown)
  ret ptr null
}

define weak ptr @_ZnamSt11align_val_tRKSt9nothrow_t(i64 %size, i64 %align, ptr %tag) personality ptr @__gxx_personality_v0 {
  %block = invoke ptr @_ZnamSt11align_val_t(i64 %size, i64 %align) to label %done unwind label %failed
done:
  ret ptr %block
failed:
  %thrown = landingpad { ptr, i32 } catch ptr null
  call void @discard({ ptr, i32 } %thrown)
  ret ptr null
}

define weak void @_ZdaPvSt11align_val_t(ptr %block, i64 %align) {
  call void @_ZdlPvSt11align_val_t(ptr %block, i64 %align)
  ret void
}

define weak void @_ZdlPvmSt11align_val_t(ptr %block, i64 %size, i64 %align) {
  call void @_ZdlPvSt11align_val_t(ptr %block, i64 %align)
  ret void
}

define weak void @_ZdlPvSt11align_val_tRKSt9nothrow_t(ptr %block, i64 %align, ptr %tag) {
  call void @_ZdlPvSt11align_val_t(ptr %block, i64 %align)
  ret void
}

define weak void @_ZdaPvmSt11align_val_t(ptr %block, i64 %size, i64 %align) {
  call void @_ZdaPvSt11align_val_t(ptr %block, i64 %align)
  ret void
}

define weak void @_ZdaPvSt11align_val_tRKSt9nothrow_t(ptr %block, i64 %align, ptr %tag) {
  call void @_ZdaPvSt11align_val_t(ptr %block, i64 %align)
  ret void
}

declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()

define internal void @discard({ ptr, i32 } %thrown) {
  %exception = extractvalue { ptr, i32 } %thrown, 0
  call ptr @__cxa_begin_catch(ptr %exception)
  call void @__cxa_end_catch()
  ret void
}
