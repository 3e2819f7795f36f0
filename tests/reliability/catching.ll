; Throws a C++ `int`, catches it, and gives its value. `VERSION` stands for a number.

@_ZTIi = external constant ptr

declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare i32 @__gxx_personality_v0(...)

define i32 @catching() personality ptr @__gxx_personality_v0 {
  %object = call ptr @__cxa_allocate_exception(i64 4)
  store i32 VERSION, ptr %object
  invoke void @__cxa_throw(ptr %object, ptr @_ZTIi, ptr null) to label %never unwind label %caught
never:
  unreachable
caught:
  %pad = landingpad { ptr, i32 } catch ptr @_ZTIi
  %exception = extractvalue { ptr, i32 } %pad, 0
  %thrown = call ptr @__cxa_begin_catch(ptr %exception)
  %value = load i32, ptr %thrown
  call void @__cxa_end_catch()
  ret i32 %value
}
