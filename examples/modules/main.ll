; Prints the primes up to its argument, or up to 50. Run it together with primes.ll and print.ll.

declare i1 @is_prime(i64)
declare void @print_number(i64)
declare void @print_summary(i64)
declare i64 @atol(ptr)

define i32 @main(i32 %argc, ptr %argv) {
entry:
  %has_argument = icmp sgt i32 %argc, 1
  br i1 %has_argument, label %parse, label %start

parse:
  %slot = getelementptr ptr, ptr %argv, i64 1
  %text = load ptr, ptr %slot
  %given = call i64 @atol(ptr %text)
  br label %start

start:
  %limit = phi i64 [ 50, %entry ], [ %given, %parse ]
  br label %loop

loop:
  %n = phi i64 [ 2, %start ], [ %next, %step ]
  %more = icmp sle i64 %n, %limit
  br i1 %more, label %test, label %done

test:
  %prime = call i1 @is_prime(i64 %n)
  br i1 %prime, label %found, label %step

found:
  call void @print_number(i64 %n)
  br label %step

step:
  %next = add i64 %n, 1
  br label %loop

done:
  call void @print_summary(i64 %limit)
  ret i32 0
}
