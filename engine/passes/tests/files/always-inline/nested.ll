; Calls are inlined at every depth, also into an optnone function. Static allocas join the caller's.
; passes: always-inline

define internal i32 @magnitude(i32 %x) alwaysinline {
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %flip, label %keep
flip:
  %flipped = sub i32 0, %x
  ret i32 %flipped
keep:
  ret i32 %x
}

define internal i32 @distance(i32 %a, i32 %b) alwaysinline {
  %slot = alloca i32
  %difference = sub i32 %a, %b
  store i32 %difference, ptr %slot
  %loaded = load i32, ptr %slot
  %result = tail call i32 @magnitude(i32 %loaded)
  ret i32 %result
}

define i32 @sum(i32 %n) noinline optnone {
entry:
  %first = call i32 @magnitude(i32 %n)
  %late = alloca i32
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ %first, %entry ], [ %more, %loop ]
  %step = call i32 @distance(i32 %i, i32 3)
  %more = add i32 %total, %step
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %first
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %more
}

define i32 @main() {
  %result = call i32 @sum(i32 -7)
  ret i32 %result
}

; ---- expected on x86_64
;
; define internal i32 @distance(i32 %0, i32 %1) alwaysinline {
; entry:
;   %2 = alloca [4 x i8], align 4
;   %3 = sub i32 %0, %1
;   store i32 %3, ptr %2, align 4
;   %4 = load i32, ptr %2, align 4
;   %5 = icmp slt i32 %4, 0
;   br i1 %5, label %block1, label %block2
;
; block1:
;   %6 = sub i32 0, %4
;   br label %block3
;
; block2:
;   br label %block3
;
; block3:
;   %7 = phi i32 [ %6, %block1 ], [ %4, %block2 ]
;   ret i32 %7
; }
;
; define i32 @sum(i32 %0) optnone noinline {
; entry:
;   %1 = alloca [4 x i8], align 4
;   %2 = alloca [4 x i8], align 4
;   %3 = icmp slt i32 %0, 0
;   br i1 %3, label %block1, label %block2
;
; block1:
;   %4 = sub i32 0, %0
;   br label %block3
;
; block2:
;   br label %block3
;
; block3:
;   %5 = phi i32 [ %4, %block1 ], [ %0, %block2 ]
;   br label %block4
;
; block4:
;   %6 = phi i32 [ 0, %block3 ], [ %14, %block7 ]
;   %7 = phi i32 [ %5, %block3 ], [ %13, %block7 ]
;   %8 = sub i32 %6, 3
;   store i32 %8, ptr %2, align 4
;   %9 = load i32, ptr %2, align 4
;   %10 = icmp slt i32 %9, 0
;   br i1 %10, label %block5, label %block6
;
; block5:
;   %11 = sub i32 0, %9
;   br label %block7
;
; block6:
;   br label %block7
;
; block7:
;   %12 = phi i32 [ %11, %block5 ], [ %9, %block6 ]
;   %13 = add i32 %7, %12
;   %14 = add i32 %6, 1
;   %15 = icmp eq i32 %14, %5
;   br i1 %15, label %block8, label %block4
;
; block8:
;   ret i32 %13
; }
