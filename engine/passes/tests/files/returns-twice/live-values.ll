; Values that can live across the call go through volatile slots. The others stay in registers.
; passes: returns-twice

define i32 @guarded(i32 %kept, i32 %used_early) {
entry:
  %buffer = alloca [40 x i64], align 16
  %computed = mul i32 %used_early, 3
  %jumped = call i32 @_setjmp(ptr %buffer)
  %is_first = icmp eq i32 %jumped, 0
  br i1 %is_first, label %first, label %exit
first:
  call void @_longjmp(ptr %buffer, i32 5)
  br label %exit
exit:
  %outcome = phi i32 [ %computed, %entry ], [ 0, %first ]
  %sum = add i32 %outcome, %kept
  %result = add i32 %sum, %jumped
  ret i32 %result
}

define i32 @invoked(ptr %buffer) personality ptr @__gxx_personality_v0 {
entry:
  %early = invoke i32 @guarded(i32 1, i32 2) to label %save unwind label %handler
save:
  %jumped = invoke i32 @_setjmp(ptr %buffer) to label %exit unwind label %handler
handler:
  %exception = landingpad { ptr, i32 } cleanup
  br label %exit
exit:
  %result = phi i32 [ %early, %save ], [ 0, %handler ]
  ret i32 %result
}

define i32 @main() {
  %buffer = alloca [40 x i64], align 16
  %result = call i32 @invoked(ptr %buffer)
  ret i32 %result
}

declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32)
declare i32 @__gxx_personality_v0(...)
