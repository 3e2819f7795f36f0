; A large aggregate lives in memory. Phis copy, so two can swap, and a chain of insertions works in place.
; passes: aggregates

%Large = type { i8, [50 x { i16, i16 }] }

define %Large @swap(%Large %given, i32 %turns) {
entry:
  %one = insertvalue %Large zeroinitializer, i8 1, 0
  %two = insertvalue %Large %one, { i16, i16 } { i16 2, i16 3 }, 1, 49
  br label %loop
loop:
  %a = phi %Large [ %given, %entry ], [ %b, %loop ]
  %b = phi %Large [ %two, %entry ], [ %a, %loop ]
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %done = icmp eq i32 %i, %turns
  br i1 %done, label %exit, label %loop
exit:
  ret %Large %a
}

define i16 @pick(i1 %which, ptr %at) {
  %loaded = load %Large, ptr %at
  %changed = insertvalue %Large %loaded, i16 10, 1, 49, 1
  %swapped = call %Large @swap(%Large %changed, i32 4)
  store %Large %swapped, ptr %at
  %chosen = select i1 %which, %Large %swapped, %Large %loaded
  %array = extractvalue %Large %chosen, 1
  %pair = extractvalue [50 x { i16, i16 }] %array, 49
  %member = extractvalue { i16, i16 } %pair, 1
  ret i16 %member
}

define i32 @main() {
  %at = alloca %Large
  store %Large zeroinitializer, ptr %at
  %zero = call i16 @pick(i1 false, ptr %at)
  %three = call i16 @pick(i1 true, ptr %at)
  %also_three = call i16 @pick(i1 false, ptr %at)
  %nine = mul i16 %three, %also_three
  %sum = add i16 %nine, %zero
  %status = zext i16 %sum to i32
  ret i32 %status
}
