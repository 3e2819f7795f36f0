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
