; Multiplication and division of unsigned integers that are arrays of 64-bit words, the lowest first.
; No result overlaps an operand.

; The low %words words of a * b.
define void @__hotlink_wide_multiply(ptr %product, ptr %a, ptr %b, i64 %words) nounwind {
entry:
  %bytes = shl i64 %words, 3
  call void @llvm.memset.p0.i64(ptr %product, i8 0, i64 %bytes, i1 false)
  br label %row

row:
  %i = phi i64 [ 0, %entry ], [ %next, %row ]
  %a.i = getelementptr i64, ptr %a, i64 %i
  %factor = load i64, ptr %a.i
  %product.i = getelementptr i64, ptr %product, i64 %i
  %length = sub i64 %words, %i
  %carry = call i64 @__hotlink_wide_add_multiple(ptr %product.i, ptr %b, i64 %length, i64 %factor, i64 0)
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %words
  br i1 %more, label %row, label %done

done:
  ret void
}

; Long division, one word of the quotient a step (Knuth's Algorithm D).
;
; Each step divides a window of the remainder, one word longer than the divisor, whose top word is %high. The
; estimate needs a divisor with its top bit set, so the words that it is made from are shifted as they are read.
define void @__hotlink_wide_divide(ptr %quotient, ptr %remainder, ptr %a, ptr %b, i64 %words) nounwind {
entry:
  %bytes = shl i64 %words, 3
  call void @llvm.memset.p0.i64(ptr %quotient, i8 0, i64 %bytes, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %remainder, ptr %a, i64 %bytes, i1 false)
  br label %trim

trim:
  %length = phi i64 [ %words, %entry ], [ %last, %trim.more ]
  %last = sub i64 %length, 1
  %b.last = getelementptr i64, ptr %b, i64 %last
  %b.top = load i64, ptr %b.last
  %is.significant = icmp ne i64 %b.top, 0
  br i1 %is.significant, label %prepare, label %trim.more

trim.more:
  %is.zero = icmp eq i64 %last, 0
  br i1 %is.zero, label %by.zero, label %trim

by.zero:
  call void @llvm.trap()
  unreachable

prepare:
  %shift = call i64 @llvm.ctlz.i64(i64 %b.top, i1 false)
  %divisor = call i64 @__hotlink_wide_shifted_word(ptr %b, i64 %last, i64 %shift)
  %divisor.wide = zext i64 %divisor to i128
  %first = sub i64 %words, %length
  br label %step

step:
  %j = phi i64 [ %first, %prepare ], [ %j.next, %advance ]
  %high = phi i64 [ 0, %prepare ], [ %high.next, %advance ]
  %window = getelementptr i64, ptr %remainder, i64 %j
  %window.last = getelementptr i64, ptr %window, i64 %last
  %second = load i64, ptr %window.last
  %upper = call i64 @llvm.fshl.i64(i64 %high, i64 %second, i64 %shift)
  %lower = call i64 @__hotlink_wide_shifted_word(ptr %window, i64 %last, i64 %shift)
  %upper.wide = zext i64 %upper to i128
  %upper.placed = shl i128 %upper.wide, 64
  %lower.wide = zext i64 %lower to i128
  %dividend = or i128 %upper.placed, %lower.wide
  %ratio = udiv i128 %dividend, %divisor.wide
  %ratio.low = trunc i128 %ratio to i64
  %fits = icmp ult i64 %upper, %divisor
  %estimate = select i1 %fits, i64 %ratio.low, i64 -1
  %borrow = call i64 @__hotlink_wide_add_multiple(ptr %window, ptr %b, i64 %length, i64 %estimate, i64 -1)
  %left = sub i64 %high, %borrow
  br label %check

check:
  ; The estimate is at most two too large, and then the window has gone negative.
  %digit = phi i64 [ %estimate, %step ], [ %digit.less, %correct ]
  %excess = phi i64 [ %left, %step ], [ %excess.less, %correct ]
  %is.negative = icmp ne i64 %excess, 0
  br i1 %is.negative, label %correct, label %record

correct:
  %carry = call i64 @__hotlink_wide_add_multiple(ptr %window, ptr %b, i64 %length, i64 1, i64 0)
  %excess.less = add i64 %excess, %carry
  %digit.less = sub i64 %digit, 1
  br label %check

record:
  %quotient.j = getelementptr i64, ptr %quotient, i64 %j
  store i64 %digit, ptr %quotient.j
  %is.last = icmp eq i64 %j, 0
  br i1 %is.last, label %done, label %advance

advance:
  %high.next = load i64, ptr %window.last
  store i64 0, ptr %window.last
  %j.next = sub i64 %j, 1
  br label %step

done:
  ret void
}

; Word %index of the number shifted left by less than a word.
define internal i64 @__hotlink_wide_shifted_word(ptr %number, i64 %index, i64 %shift) nounwind {
  %address = getelementptr i64, ptr %number, i64 %index
  %word = load i64, ptr %address
  %is.lowest = icmp eq i64 %index, 0
  %step = select i1 %is.lowest, i64 0, i64 -1
  %address.below = getelementptr i64, ptr %address, i64 %step
  %word.below = load i64, ptr %address.below
  %entering = select i1 %is.lowest, i64 0, i64 %word.below
  %result = call i64 @llvm.fshl.i64(i64 %word, i64 %entering, i64 %shift)
  ret i64 %result
}

; Adds source * factor to the target, and gives the carry. With a %flip of all ones it subtracts and gives the borrow,
; since t - x is ~(~t + x).
define internal i64 @__hotlink_wide_add_multiple(ptr %target, ptr %source, i64 %words, i64 %factor, i64 %flip) nounwind {
entry:
  %factor.wide = zext i64 %factor to i128
  %is.zero = icmp eq i64 %factor, 0
  br i1 %is.zero, label %done, label %word

word:
  %i = phi i64 [ 0, %entry ], [ %next, %word ]
  %carry = phi i64 [ 0, %entry ], [ %carry.next, %word ]
  %source.i = getelementptr i64, ptr %source, i64 %i
  %target.i = getelementptr i64, ptr %target, i64 %i
  %s = load i64, ptr %source.i
  %t = load i64, ptr %target.i
  %t.flipped = xor i64 %t, %flip
  %s.wide = zext i64 %s to i128
  %t.wide = zext i64 %t.flipped to i128
  %carry.wide = zext i64 %carry to i128
  %multiple = mul i128 %s.wide, %factor.wide
  %partial = add i128 %multiple, %t.wide
  %sum = add i128 %partial, %carry.wide
  %low = trunc i128 %sum to i64
  %low.flipped = xor i64 %low, %flip
  store i64 %low.flipped, ptr %target.i
  %high = lshr i128 %sum, 64
  %carry.next = trunc i128 %high to i64
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %words
  br i1 %more, label %word, label %done

done:
  %result = phi i64 [ 0, %entry ], [ %carry.next, %word ]
  ret i64 %result
}

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i64 @llvm.ctlz.i64(i64, i1)
declare i64 @llvm.fshl.i64(i64, i64, i64)
declare void @llvm.trap()
