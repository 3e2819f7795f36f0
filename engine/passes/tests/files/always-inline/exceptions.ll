; An inlined body unwinds to the landing pad of its invoke, which other invokes and phis may share.
; passes: always-inline

@_ZTIi = external constant ptr
@cleanups = global i32 0

define void @throw_if(i1 %should) noinline {
  br i1 %should, label %throw, label %return
throw:
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
return:
  ret void
}

define internal i32 @guarded(i1 %early, i1 %late) alwaysinline personality ptr @__gxx_personality_v0 {
  call void @throw_if(i1 %early)
  invoke void @throw_if(i1 %late) to label %done unwind label %cleanup
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  store i32 20, ptr @cleanups
  resume { ptr, i32 } %exception
done:
  ret i32 4
}

define i32 @catches(i1 %first, i1 %early, i1 %late) personality ptr @__gxx_personality_v0 {
entry:
  invoke void @throw_if(i1 %first) to label %second unwind label %handler
second:
  %result = invoke i32 @guarded(i1 %early, i1 %late) to label %exit unwind label %handler
handler:
  %stage = phi i32 [ 1, %entry ], [ 2, %second ]
  %exception = landingpad { ptr, i32 } catch ptr @_ZTIi
  %object = extractvalue { ptr, i32 } %exception, 0
  %value = call ptr @__cxa_begin_catch(ptr %object)
  call void @__cxa_end_catch()
  br label %exit
exit:
  %outcome = phi i32 [ %result, %second ], [ %stage, %handler ]
  ret i32 %outcome
}

define i32 @gains_a_personality() {
  %result = call i32 @guarded(i1 false, i1 false)
  ret i32 %result
}

define internal void @rethrow({ ptr, i32 } %exception) alwaysinline personality ptr @__gxx_personality_v0 {
  resume { ptr, i32 } %exception
}

define i32 @resumed_at_once({ ptr, i32 } %exception) personality ptr @__gxx_personality_v0 {
  invoke void @rethrow({ ptr, i32 } %exception) to label %never unwind label %handler
handler:
  %caught = landingpad { ptr, i32 } cleanup
  %selector = extractvalue { ptr, i32 } %caught, 1
  ret i32 %selector
never:
  ret i32 0
}

define i32 @main() {
  %a = call i32 @catches(i1 true, i1 false, i1 false)
  %b = call i32 @catches(i1 false, i1 true, i1 false)
  %c = call i32 @catches(i1 false, i1 false, i1 true)
  %d = call i32 @catches(i1 false, i1 false, i1 false)
  %e = load i32, ptr @cleanups
  %printed = call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d, i32 %e)
  ret i32 0
}

@format = constant [16 x i8] c"%d %d %d %d %d\0A\00"

declare i32 @printf(ptr, ...)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()

; ---- expected on x86_64
;
; define i32 @catches(i1 %0, i1 %1, i1 %2) personality ptr @__gxx_personality_v0 {
; entry:
;   invoke void @throw_if(i1 %0) noinline to label %block1 unwind label %block8
;
; block1:
;   br label %block2
;
; block2:
;   invoke void @throw_if(i1 %1) noinline to label %block3 unwind label %block6
;
; block3:
;   invoke void @throw_if(i1 %2) noinline to label %block4 unwind label %block5
;
; block4:
;   br label %block10
;
; block5:
;   %3 = landingpad { ptr, i32 } cleanup catch ptr @_ZTIi
;   store i32 20, ptr @cleanups, align 4
;   br label %block7
;
; block6:
;   %4 = landingpad { ptr, i32 } catch ptr @_ZTIi
;   br label %block7
;
; block7:
;   %5 = phi { ptr, i32 } [ %3, %block5 ], [ %4, %block6 ]
;   br label %block9
;
; block8:
;   %6 = landingpad { ptr, i32 } catch ptr @_ZTIi
;   br label %block9
;
; block9:
;   %7 = phi i32 [ 1, %block8 ], [ 2, %block7 ]
;   %8 = phi { ptr, i32 } [ %6, %block8 ], [ %5, %block7 ]
;   %9 = extractvalue { ptr, i32 } %8, 0
;   %10 = call ptr @__cxa_begin_catch(ptr %9)
;   call void @__cxa_end_catch()
;   br label %block10
;
; block10:
;   %11 = phi i32 [ 4, %block4 ], [ %7, %block9 ]
;   ret i32 %11
; }
;
; define i32 @gains_a_personality() personality ptr @__gxx_personality_v0 {
; entry:
;   call void @throw_if(i1 false) noinline
;   invoke void @throw_if(i1 false) noinline to label %block1 unwind label %block2
;
; block1:
;   ret i32 4
;
; block2:
;   %0 = landingpad { ptr, i32 } cleanup
;   store i32 20, ptr @cleanups, align 4
;   resume { ptr, i32 } %0
; }
;
; define i32 @resumed_at_once({ ptr, i32 } %0) personality ptr @__gxx_personality_v0 {
; entry:
;   br label %block1
;
; block1:
;   br label %block2
;
; block2:
;   %1 = phi { ptr, i32 } [ %0, %block1 ]
;   %2 = extractvalue { ptr, i32 } %1, 1
;   ret i32 %2
;
; block3:
;   unreachable
;
; block4:
;   unreachable
; }
