; Branches with the same targets share a switch, and equal phis in the targets share a phi before it.
; passes: indirect-branches

@program = global [4 x ptr] [ptr blockaddress(@run, %increment), ptr blockaddress(@run, %double),
                             ptr blockaddress(@run, %increment), ptr blockaddress(@run, %stop)]

define i32 @run(i32 %start) {
entry:
  indirectbr ptr blockaddress(@run, %double), [label %increment, label %double, label %stop, label %stop]
increment:
  %a = phi i32 [ %start, %entry ], [ %incremented, %increment ], [ %doubled, %double ]
  %a.pc = phi ptr [ @program, %entry ], [ %a.next, %increment ], [ %b.next, %double ]
  %incremented = add i32 %a, 1
  %a.target = load ptr, ptr %a.pc
  %a.next = getelementptr ptr, ptr %a.pc, i64 1
  indirectbr ptr %a.target, [label %increment, label %double, label %stop]
double:
  %b = phi i32 [ %start, %entry ], [ %incremented, %increment ], [ %doubled, %double ]
  %b.pc = phi ptr [ @program, %entry ], [ %a.next, %increment ], [ %b.next, %double ]
  %doubled = shl i32 %b, 1
  %b.target = load ptr, ptr %b.pc
  %b.next = getelementptr ptr, ptr %b.pc, i64 1
  indirectbr ptr %b.target, [label %stop, label %double, label %increment]
stop:
  %result = phi i32 [ 0, %entry ], [ 0, %entry ], [ %incremented, %increment ], [ %doubled, %double ]
  ret i32 %result
}

define i32 @different_targets(ptr %first, ptr %second) {
entry:
  indirectbr ptr %first, [label %middle, label %exit]
middle:
  %only_here = ptrtoint ptr %second to i32
  indirectbr ptr %second, [label %dominated, label %exit]
dominated:
  ret i32 %only_here
exit:
  indirectbr ptr null, []
}

define i32 @main() {
  %result = call i32 @run(i32 5)
  ret i32 %result
}

; ---- expected on x86_64
;
; define i32 @run(i32 %0) {
; entry:
;   br label %block1
;
; block1:
;   %1 = phi i32 [ %0, %entry ], [ %9, %block3 ], [ %14, %block4 ]
;   %2 = phi ptr [ @program, %entry ], [ %11, %block3 ], [ %16, %block4 ]
;   %3 = phi ptr [ @program, %entry ], [ %11, %block3 ], [ %16, %block4 ]
;   %4 = phi i32 [ 0, %entry ], [ %9, %block3 ], [ %14, %block4 ]
;   %5 = phi ptr [ inttoptr (i64 3 to ptr), %entry ], [ %10, %block3 ], [ %15, %block4 ]
;   %6 = ptrtoint ptr %5 to i64
;   switch i64 %6, label %block2 [
;     i64 2, label %block3
;     i64 3, label %block4
;     i64 4, label %block5
;   ]
;
; block2:
;   unreachable
;
; block3:
;   %7 = phi i32 [ %1, %block1 ]
;   %8 = phi ptr [ %2, %block1 ]
;   %9 = add i32 %7, 1
;   %10 = load ptr, ptr %8, align 8
;   %11 = getelementptr i8, ptr %8, i64 8
;   br label %block1
;
; block4:
;   %12 = phi i32 [ %1, %block1 ]
;   %13 = phi ptr [ %3, %block1 ]
;   %14 = shl i32 %12, 1
;   %15 = load ptr, ptr %13, align 8
;   %16 = getelementptr i8, ptr %13, i64 8
;   br label %block1
;
; block5:
;   %17 = phi i32 [ %4, %block1 ]
;   ret i32 %17
; }
;
; define i32 @different_targets(ptr %0, ptr %1) {
; entry:
;   %2 = ptrtoint ptr %0 to i64
;   switch i64 %2, label %block1 [
;     i64 2, label %block2
;     i64 4, label %block5
;   ]
;
; block1:
;   unreachable
;
; block2:
;   %3 = ptrtoint ptr %1 to i32
;   %4 = ptrtoint ptr %1 to i64
;   switch i64 %4, label %block3 [
;     i64 3, label %block4
;     i64 4, label %block5
;   ]
;
; block3:
;   unreachable
;
; block4:
;   ret i32 %3
;
; block5:
;   %5 = ptrtoint ptr null to i64
;   switch i64 %5, label %block6 [
;   ]
;
; block6:
;   unreachable
; }
