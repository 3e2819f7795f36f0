; Calls a function until it is hot, and ends in the way that the number of arguments picks.

declare void @_exit(i32)
declare i32 @raise(i32)
declare i32 @fork()
declare i32 @wait(ptr)

define i32 @hot(i32 %x) noinline {
  %y = add i32 %x, 1
  ret i32 %y
}

define i32 @in_child() noinline {
  ret i32 41
}

define i32 @main(i32 %argc) {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = call i32 @hot(i32 %i)
  %more = icmp ult i32 %next, 600
  br i1 %more, label %loop, label %end

end:
  switch i32 %argc, label %return [ i32 2, label %quit
                                    i32 3, label %die
                                    i32 4, label %split ]

quit:
  call void @_exit(i32 42)
  unreachable

die:
  call i32 @raise(i32 9)
  unreachable

split:
  %child = call i32 @fork()
  %is_child = icmp eq i32 %child, 0
  br i1 %is_child, label %descendant, label %parent

descendant:
  %status = call i32 @in_child()
  ret i32 %status

parent:
  call i32 @wait(ptr null)
  call i32 @in_child()
  br label %return

return:
  ret i32 42
}
