; A byval argument is copied, dynamic allocas are released, and a tail call stays one only in tail position.
; passes: always-inline

define internal i32 @consume(ptr byval([2 x i32]) align 4 %pair, i32 %n) alwaysinline {
  %buffer = alloca i8, i32 %n
  store i8 1, ptr %buffer
  %old = load i32, ptr %pair
  store i32 100, ptr %pair
  ret i32 %old
}

define i32 @next(i32 %x) noinline {
  %y = add i32 %x, 1
  ret i32 %y
}

define internal i32 @forward(i32 %x) alwaysinline {
  %y = musttail call i32 @next(i32 %x)
  ret i32 %y
}

define i32 @in_tail_position(i32 %x) {
  %y = musttail call i32 @forward(i32 %x)
  ret i32 %y
}

define i32 @elsewhere(ptr %pair) {
  %a = call i32 @consume(ptr byval([2 x i32]) align 4 %pair, i32 8)
  %b = load i32, ptr %pair
  %sum = add i32 %a, %b
  %result = call i32 @forward(i32 %sum)
  ret i32 %result
}

define i32 @main() {
  %pair = alloca [2 x i32]
  store i32 5, ptr %pair
  %a = call i32 @elsewhere(ptr %pair)
  %b = call i32 @in_tail_position(i32 %a)
  ret i32 %b
}

; ---- expected on x86_64
;
; define i32 @in_tail_position(i32 %0) {
; entry:
;   %1 = musttail call i32 @next(i32 %0) noinline
;   ret i32 %1
;
; block1:
;   unreachable
; }
;
; define i32 @elsewhere(ptr %0) {
; entry:
;   %1 = alloca [8 x i8], align 4
;   call void @llvm.memcpy(ptr %1, ptr %0, i64 8, i1 false)
;   %2 = call ptr @llvm.stacksave()
;   %3 = alloca i8, i32 8, align 1
;   store i8 1, ptr %3, align 1
;   %4 = load i32, ptr %1, align 4
;   store i32 100, ptr %1, align 4
;   call void @llvm.stackrestore(ptr %2)
;   %5 = load i32, ptr %0, align 4
;   %6 = add i32 %4, %5
;   %7 = call i32 @next(i32 %6) noinline
;   ret i32 %7
; }
