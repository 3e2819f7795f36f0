; A variable that needs no phi loses its alloca, and the others lose the loads that their own block has the answer to.
; passes: forward-locals

declare void @llvm.lifetime.start.p0(ptr)

define i32 @sum_below(i32 %limit) {
entry:
  %limit.addr = alloca i32
  %sum = alloca i32
  %i = alloca i32
  %next = alloca i32
  store i32 %limit, ptr %limit.addr
  store i32 0, ptr %sum
  store i32 0, ptr %i
  br label %test
test:
  %a = load i32, ptr %i
  %end = load i32, ptr %limit.addr
  %more = icmp slt i32 %a, %end
  br i1 %more, label %body, label %done
body:
  call void @llvm.lifetime.start.p0(ptr %next)
  %b = load i32, ptr %sum
  %c = load i32, ptr %i
  %d = add i32 %b, %c
  store i32 %d, ptr %sum
  %e = load i32, ptr %i
  %f = add i32 %e, 1
  store i32 %f, ptr %next
  %g = load i32, ptr %next
  store i32 %g, ptr %i
  br label %test
done:
  %result = load i32, ptr %sum
  ret i32 %result
}

; The load sees what the turn before has stored.
define i32 @last_but_one(i32 %turns) {
entry:
  %kept = alloca i32
  store i32 0, ptr %kept
  br label %turn
turn:
  %i = phi i32 [ 1, %entry ], [ %next, %turn ]
  %before = load i32, ptr %kept
  store i32 %i, ptr %kept
  %next = add i32 %i, 1
  %more = icmp slt i32 %i, %turns
  br i1 %more, label %turn, label %done
done:
  ret i32 %before
}

; One is reached through a pointer, one is read in part, and one is volatile.
define i32 @in_memory() {
  %pointer = alloca ptr
  %pointed_at = alloca i32
  %split = alloca i32
  %watched = alloca i32
  store i32 1, ptr %pointed_at
  store ptr %pointed_at, ptr %pointer
  %address = load ptr, ptr %pointer
  store i32 2, ptr %address
  %a = load i32, ptr %pointed_at
  store i32 259, ptr %split
  %low = load i8, ptr %split
  %b = zext i8 %low to i32
  store i32 4, ptr %watched
  %c = load volatile i32, ptr %watched
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  ret i32 %abc
}

define i32 @main() {
  %a = call i32 @sum_below(i32 5)
  %b = call i32 @last_but_one(i32 7)
  %c = call i32 @in_memory()
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  ret i32 %abc
}

; ---- expected on x86_64
;
; define i32 @sum_below(i32 %0) {
; entry:
;   %1 = alloca [4 x i8], align 4
;   %2 = alloca [4 x i8], align 4
;   store i32 0, ptr %1, align 4
;   store i32 0, ptr %2, align 4
;   br label %block1
;
; block1:
;   %3 = load i32, ptr %2, align 4
;   %4 = icmp slt i32 %3, %0
;   br i1 %4, label %block2, label %block3
;
; block2:
;   %5 = load i32, ptr %1, align 4
;   %6 = load i32, ptr %2, align 4
;   %7 = add i32 %5, %6
;   store i32 %7, ptr %1, align 4
;   %8 = add i32 %6, 1
;   store i32 %8, ptr %2, align 4
;   br label %block1
;
; block3:
;   %9 = load i32, ptr %1, align 4
;   ret i32 %9
; }
;
; define i32 @in_memory() {
; entry:
;   %0 = alloca [4 x i8], align 4
;   %1 = alloca [4 x i8], align 4
;   %2 = alloca [4 x i8], align 4
;   store i32 1, ptr %0, align 4
;   store i32 2, ptr %0, align 4
;   %3 = load i32, ptr %0, align 4
;   store i32 259, ptr %1, align 4
;   %4 = load i8, ptr %1, align 1
;   %5 = zext i8 %4 to i32
;   store i32 4, ptr %2, align 4
;   %6 = load volatile i32, ptr %2, align 4
;   %7 = add i32 %3, %5
;   %8 = add i32 %7, %6
;   ret i32 %8
; }
