; A branch round little work becomes a select, unless it is predictable or the work may trap.
; passes: selects clean-flow

define i32 @absolute(i32 %x) {
entry:
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %negate, label %done
negate:
  %negated = sub i32 0, %x
  br label %done
done:
  %result = phi i32 [ %negated, %negate ], [ %x, %entry ]
  ret i32 %result
}

define i32 @predictable(i32 %x, i1 %rare) {
entry:
  br i1 %rare, label %adjust, label %done, !prof !{!"branch_weights", i32 1, i32 -2147483648}
adjust:
  %adjusted = add i32 %x, 1
  br label %done
done:
  %result = phi i32 [ %adjusted, %adjust ], [ %x, %entry ]
  ret i32 %result
}

define i32 @guarded_division(i32 %x) {
entry:
  %is_zero = icmp eq i32 %x, 0
  br i1 %is_zero, label %done, label %divide
divide:
  %quotient = udiv i32 100, %x
  br label %done
done:
  %result = phi i32 [ %quotient, %divide ], [ 0, %entry ]
  ret i32 %result
}

; ---- expected on x86_64
;
; define i32 @absolute(i32 %0) {
; entry:
;   %1 = icmp slt i32 %0, 0
;   %2 = sub i32 0, %0
;   %3 = select i1 %1, i32 %2, i32 %0
;   ret i32 %3
; }
