@.str = private constant [6 x i8] c"hello\00"

declare i64 @scale(i64)
declare i64 @strlen(ptr)

define i64 @once() noinline optnone {
  %length = call i64 @strlen(ptr @.str)
  ret i64 %length
}

define internal i64 @step(i64 %sum, i64 %term) noinline {
  %partial = add i64 %sum, %term
  %next = add i64 %partial, 5
  ret i64 %next
}

define i64 @run(i64 %count) {
entry:
  %start = call i64 @once()
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next_i, %loop ]
  %sum = phi i64 [ %start, %entry ], [ %next_sum, %loop ]
  %term = call i64 @scale(i64 %i)
  %next_sum = call i64 @step(i64 %sum, i64 %term)
  %next_i = add i64 %i, 1
  %more = icmp ult i64 %next_i, %count
  br i1 %more, label %loop, label %done

done:
  ret i64 %next_sum
}
