; Blocks are also released when an exception passes, and when a call returns for the second time.
; passes: dynamic-allocas

@_ZTIi = external constant ptr

define void @unwinds(i64 %n) {
  %bytes = alloca i8, i64 %n
  call void @may_throw(ptr %bytes)
  ret void
}

define void @catches_only_some(i64 %n) personality ptr @__gxx_personality_v0 {
  %bytes = alloca i8, i64 %n
  invoke void @may_throw(ptr %bytes) to label %exit unwind label %handler
handler:
  %exception = landingpad { ptr, i32 } catch ptr @_ZTIi
  resume { ptr, i32 } %exception
exit:
  ret void
}

define void @is_jumped_to(ptr %buffer, i64 %n) nounwind {
  %jumped = call i32 @_setjmp(ptr %buffer)
  %bytes = alloca i8, i64 %n
  call void @may_throw(ptr %bytes)
  ret void
}

declare void @may_throw(ptr)
declare i32 @_setjmp(ptr) returns_twice
declare i32 @__gxx_personality_v0(...)
