; Calls `work`. If that throws a C++ exception, tells `note` the name of its type, and its `what()` or null.

@_ZTISt9exception = external constant ptr

declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_begin_catch(ptr)
declare ptr @__cxa_current_exception_type()
declare void @__cxa_end_catch()
declare void @__cxa_rethrow()
declare i32 @llvm.eh.typeid.for(ptr)

define void @attempt(ptr %work, ptr %note, ptr %context) personality ptr @__gxx_personality_v0 {
  invoke void %work(ptr %context) to label %done unwind label %caught
caught:
  %pad = landingpad { ptr, i32 } catch ptr @_ZTISt9exception catch ptr null
  %exception = extractvalue { ptr, i32 } %pad, 0
  %class = load i64, ptr %exception
  %object = call ptr @__cxa_begin_catch(ptr %exception)
  %language = and i64 %class, u0xFFFFFF00
  %is_cxx = icmp eq i64 %language, u0x432B2B00 ; "C++"
  br i1 %is_cxx, label %classify, label %foreign
foreign:
  ; A panic and the end of a thread must not be swallowed.
  call void @__cxa_rethrow()
  unreachable
classify:
  %selector = extractvalue { ptr, i32 } %pad, 1
  %standard = call i32 @llvm.eh.typeid.for(ptr @_ZTISt9exception)
  %is_standard = icmp eq i32 %selector, %standard
  br i1 %is_standard, label %ask, label %tell
ask:
  %table = load ptr, ptr %object
  %entry = getelementptr ptr, ptr %table, i64 2
  %method = load ptr, ptr %entry
  %text = call ptr %method(ptr %object)
  br label %tell
tell:
  %what = phi ptr [ %text, %ask ], [ null, %classify ]
  %type = call ptr @__cxa_current_exception_type()
  %field = getelementptr ptr, ptr %type, i64 1
  %name = load ptr, ptr %field
  call void %note(ptr %context, ptr %name, ptr %what)
  call void @__cxa_end_catch()
  br label %done
done:
  ret void
}
