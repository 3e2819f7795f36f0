; An alloca that is only loaded and stored whole becomes values and phis.
; passes: promote-allocas

declare void @llvm.lifetime.start.p0(ptr)

define i32 @sum_below(i32 %limit) {
entry:
  %sum = alloca i32
  %i = alloca i32
  store i32 0, ptr %sum
  store i32 0, ptr %i
  br label %test
test:
  %a = load i32, ptr %i
  %more = icmp slt i32 %a, %limit
  br i1 %more, label %body, label %done
body:
  %b = load i32, ptr %sum
  %c = add i32 %b, %a
  store i32 %c, ptr %sum
  %d = add i32 %a, 1
  store i32 %d, ptr %i
  br label %test
done:
  %result = load i32, ptr %sum
  ret i32 %result
}

; The marker says that nothing is carried from one turn to the next.
define i32 @fresh_each_turn(i1 %set, i1 %again) {
entry:
  %local = alloca i32
  br label %turn
turn:
  call void @llvm.lifetime.start.p0(ptr %local)
  br i1 %set, label %assign, label %use
assign:
  store i32 7, ptr %local
  br label %use
use:
  %value = load i32, ptr %local
  br i1 %again, label %turn, label %done
done:
  ret i32 %value
}

define i32 @main.stays_in_memory(ptr %out) {
  %escapes = alloca i32
  %stored = alloca i32
  %volatile = alloca i32
  store i32 1, ptr %escapes
  store i32 2, ptr %stored
  store volatile i32 3, ptr %volatile
  store ptr %stored, ptr %out
  %through = load ptr, ptr %out
  store i32 20, ptr %through
  %old = atomicrmw add ptr %escapes, i32 9 monotonic
  %a = load i32, ptr %escapes
  %b = load i32, ptr %stored
  %c = load i32, ptr %volatile
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  ret i32 %abc
}

define i32 @main() {
  %out = alloca ptr
  %a = call i32 @sum_below(i32 10)
  %b = call i32 @fresh_each_turn(i1 true, i1 false)
  %c = call i32 @main.stays_in_memory(ptr %out)
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  ret i32 %abc
}

; ---- expected on x86_64
;
; define i32 @sum_below(i32 %0) {
; entry:
;   br label %block1
;
; block1:
;   %1 = phi i32 [ 0, %entry ], [ %4, %block2 ]
;   %2 = phi i32 [ 0, %entry ], [ %5, %block2 ]
;   %3 = icmp slt i32 %2, %0
;   br i1 %3, label %block2, label %block3
;
; block2:
;   %4 = add i32 %1, %2
;   %5 = add i32 %2, 1
;   br label %block1
;
; block3:
;   ret i32 %1
; }
;
; define i32 @fresh_each_turn(i1 %0, i1 %1) {
; entry:
;   br label %block1
;
; block1:
;   br i1 %0, label %block2, label %block3
;
; block2:
;   br label %block3
;
; block3:
;   %2 = phi i32 [ undef, %block1 ], [ 7, %block2 ]
;   br i1 %1, label %block1, label %block4
;
; block4:
;   ret i32 %2
; }
