; Constants are followed round loops and past branches that are never taken.
; passes: constants clean-flow dead-code

define i32 @never_changes(i1 %again) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %next, %join ]
  %changed = icmp ne i32 %x, 1
  br i1 %changed, label %change, label %join
change:
  br label %join
join:
  %next = phi i32 [ 2, %change ], [ %x, %loop ]
  br i1 %again, label %loop, label %done
done:
  ret i32 %next
}

define i32 @known_case(i32 %x) {
entry:
  %zero = and i32 %x, 0
  %key = add i32 %zero, 3
  switch i32 %key, label %done [ i32 1, label %done  i32 3, label %three ]
three:
  br label %done
done:
  %result = phi i32 [ %x, %entry ], [ %x, %entry ], [ 30, %three ]
  ret i32 %result
}

; What is undefined is left to the processor.
define i32 @not_evaluated() {
  %quotient = sdiv i32 -2147483648, -1
  %shifted = shl i32 1, 32
  %sum = add i32 %quotient, %shifted
  ret i32 %sum
}

; ---- expected on x86_64
;
; define i32 @never_changes(i1 %0) {
; entry:
;   br label %block1
;
; block1:
;   br i1 %0, label %block1, label %block2
;
; block2:
;   ret i32 1
; }
;
; define i32 @known_case(i32 %0) {
; entry:
;   ret i32 30
; }
