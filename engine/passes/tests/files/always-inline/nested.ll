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
