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

; ---- expected on x86_64
;
; define i32 @guarded(i32 %0, i32 %1) {
; entry:
;   %2 = alloca [4 x i8], align 4
;   %3 = alloca [4 x i8], align 4
;   store volatile i32 %0, ptr %2, align 4
;   %4 = alloca [320 x i8], align 16
;   %5 = mul i32 %1, 3
;   store volatile i32 %5, ptr %3, align 4
;   %6 = call i32 @_setjmp(ptr %4) returns_twice
;   %7 = icmp eq i32 %6, 0
;   %8 = load volatile i32, ptr %3, align 4
;   br i1 %7, label %block1, label %block2
;
; block1:
;   call void @_longjmp(ptr %4, i32 5)
;   br label %block2
;
; block2:
;   %9 = phi i32 [ %8, %entry ], [ 0, %block1 ]
;   %10 = load volatile i32, ptr %2, align 4
;   %11 = add i32 %9, %10
;   %12 = add i32 %11, %6
;   ret i32 %12
; }
;
; define i32 @invoked(ptr %0) personality ptr @__gxx_personality_v0 {
; entry:
;   %1 = alloca [4 x i8], align 4
;   %2 = invoke i32 @guarded(i32 1, i32 2) to label %block1 unwind label %block4
;
; block1:
;   store volatile i32 %2, ptr %1, align 4
;   br label %block2
;
; block2:
;   %3 = invoke i32 @_setjmp(ptr %0) returns_twice to label %block3 unwind label %block4
;
; block3:
;   %4 = load volatile i32, ptr %1, align 4
;   br label %block5
;
; block4:
;   %5 = landingpad { ptr, i32 } cleanup
;   br label %block5
;
; block5:
;   %6 = phi i32 [ %4, %block3 ], [ 0, %block4 ]
;   ret i32 %6
; }
