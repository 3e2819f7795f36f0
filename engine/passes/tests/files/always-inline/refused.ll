; What cannot be inlined stays a call, and recursion ends.
; passes: always-inline

@label = global ptr blockaddress(@labelled, %there)

define weak i32 @replaceable() alwaysinline {
  ret i32 1
}

define i32 @variadic(i32 %n, ...) alwaysinline {
  %list = alloca [4 x i64]
  call void @llvm.va_start.p0(ptr %list)
  ret i32 %n
}

define i32 @ignores_extras(i32 %n, ...) alwaysinline {
  ret i32 %n
}

define i32 @labelled() alwaysinline {
  %target = load ptr, ptr @label
  indirectbr ptr %target, [label %there]
there:
  ret i32 2
}

define i32 @recursive(i32 %n) alwaysinline {
  %result = call i32 @recursive(i32 %n)
  ret i32 %result
}

define i32 @caller() {
  %a = call i32 @replaceable()
  %b = call i32 (i32, ...) @variadic(i32 %a, i32 2)
  %c = call i32 (i32, ...) @ignores_extras(i32 %b, i32 2)
  %d = call i32 @labelled()
  %other_prototype = call i32 @recursive(i64 1)
  %e = call i32 @recursive(i32 %c)
  ret i32 %e
}

declare void @llvm.va_start.p0(ptr)

; ---- expected on x86_64
;
; define i32 @caller() {
; entry:
;   %0 = call i32 @replaceable() alwaysinline
;   %1 = call i32 (i32, ...) @variadic(i32 %0, i32 2) alwaysinline
;   %2 = call i32 @labelled() alwaysinline
;   %3 = call i32 @recursive(i64 1) alwaysinline
;   %4 = call i32 @recursive(i32 %1) alwaysinline
;   ret i32 %4
; }
