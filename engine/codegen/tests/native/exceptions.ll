; Exceptions that the driver throws and catches, through frames and routines of every kind.

@input = external global i8
@output = external global i8
@_ZTIi = external constant ptr
@_ZTId = external constant ptr

declare void @throw_some(i32)
declare i32 @thrown_by(ptr, i32)
declare i32 @__gxx_personality_v0(...)
declare i32 @__gcc_personality_v0(...)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare i32 @llvm.eh.typeid.for.p0(ptr)
declare void @peer.cleans.up(i32)
declare void @peer.chained(ptr nest, i32, ptr byval([600 x i8]) align 64)

define void @own.note(i64 %at, i32 %number) {
  %place = getelementptr i32, ptr @output, i64 %at
  store i32 %number, ptr %place
  ret void
}

define void @own.run(ptr %function) {
  %choice = load i32, ptr @input
  %thrown = call i32 @thrown_by(ptr %function, i32 %choice)
  call void @own.note(i64 0, i32 %thrown)
  call void @own.note(i64 1, i32 %choice)
  ret void
}

define void @own.catches(i32 %choice) personality ptr @__gxx_personality_v0 {
  %kept = mul i32 %choice, 7
  %other = lshr i32 %choice, 2
  invoke void @peer.cleans.up(i32 %choice) to label %second unwind label %pad
second:
  invoke void @throw_some(i32 %other) to label %exit unwind label %pad
pad:
  %where = phi i32 [ 100, %0 ], [ %kept, %second ]
  %exception = landingpad { ptr, i32 } catch ptr @_ZTId catch ptr @_ZTIi
  %object = extractvalue { ptr, i32 } %exception, 0
  %selector = extractvalue { ptr, i32 } %exception, 1
  %int = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIi)
  %is.int = icmp eq i32 %selector, %int
  %number = zext i1 %is.int to i32
  call ptr @__cxa_begin_catch(ptr %object)
  call void @__cxa_end_catch()
  call void @own.note(i64 2, i32 %number)
  call void @own.note(i64 3, i32 %where)
  br label %exit
exit:
  ; A call outside any invoke unwinds onward.
  %last = lshr i32 %choice, 4
  call void @throw_some(i32 %last)
  ret void
}

define void @own.test.catch() {
  call void @own.run(ptr @own.catches)
  ret void
}

define void @own.cleans.up(i32 %choice) personality ptr @__gcc_personality_v0 {
  invoke void @throw_some(i32 %choice) to label %exit unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call void @own.note(i64 4, i32 %choice)
  resume { ptr, i32 } %exception
exit:
  ret void
}

define void @own.filters(i32 %choice) personality ptr @__gxx_personality_v0 {
  invoke void @throw_some(i32 %choice) to label %exit unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup filter [2 x ptr] [ptr @_ZTIi, ptr @_ZTId]
  %selector = extractvalue { ptr, i32 } %exception, 1
  %is.forbidden = icmp slt i32 %selector, 0
  call void @own.note(i64 2, i32 1)
  br i1 %is.forbidden, label %stop, label %onward
stop:
  %object = extractvalue { ptr, i32 } %exception, 0
  call ptr @__cxa_begin_catch(ptr %object)
  call void @__cxa_end_catch()
  br label %exit
onward:
  resume { ptr, i32 } %exception
exit:
  ret void
}

define void @own.test.filter() {
  call void @own.run(ptr @own.filters)
  ret void
}

; This needs an entry routine, and calling it needs a routine with a frame.
define void @own.chained(ptr nest %chain, i32 %choice, ptr byval([600 x i8]) align 64 %copy) personality ptr @__gxx_personality_v0 {
  invoke void @throw_some(i32 %choice) to label %exit unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  %last = getelementptr i8, ptr %copy, i64 596
  %number = load i32, ptr %last
  store i32 %number, ptr %chain
  resume { ptr, i32 } %exception
exit:
  ret void
}

define void @own.test.routines() personality ptr @__gxx_personality_v0 {
  %choice = load i32, ptr @input
  invoke void @peer.chained(ptr nest @output, i32 %choice, ptr byval([600 x i8]) align 64 @input) to label %exit unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } catch ptr null
  %object = extractvalue { ptr, i32 } %exception, 0
  call ptr @__cxa_begin_catch(ptr %object)
  call void @__cxa_end_catch()
  call void @own.note(i64 1, i32 %choice)
  br label %exit
exit:
  ret void
}
