; Expressions as operands, in phis, and inside constant structs and vectors. Those of plain numbers are folded.
; passes: constant-expressions

@bytes = global [16 x i8] zeroinitializer

define i64 @operand(i64 %x) {
  %difference = sub i64 %x, ptrtoint (ptr @bytes to i64)
  ret i64 %difference
}

define i64 @in_a_phi(i32 %choice) {
entry:
  switch i32 %choice, label %other [ i32 1, label %join
                                     i32 2, label %join ]
other:
  br label %join
join:
  %address = phi i64 [ add (i64 ptrtoint (ptr @bytes to i64), i64 3), %entry ],
                     [ add (i64 ptrtoint (ptr @bytes to i64), i64 3), %entry ],
                     [ ptrtoint (ptr inttoptr (i64 9 to ptr) to i64), %other ]
  ret i64 %address
}

define { i8, <2 x i64> } @in_an_aggregate() {
  ret { i8, <2 x i64> } { i8 7, <2 x i64> <i64 1, i64 ptrtoint (ptr getelementptr (i8, ptr @bytes, i64 5) to i64)> }
}

define i32 @main() {
  %a = call i64 @in_a_phi(i32 2)
  %three = call i64 @operand(i64 %a)
  %pair = call { i8, <2 x i64> } @in_an_aggregate()
  %vector = extractvalue { i8, <2 x i64> } %pair, 1
  %b = extractelement <2 x i64> %vector, i32 1
  %five = call i64 @operand(i64 %b)
  %product = mul i64 %three, %five
  %status = trunc i64 %product to i32
  ret i32 %status
}

; ---- expected on x86_64
;
; define i64 @operand(i64 %0) {
; entry:
;   %1 = ptrtoint ptr @bytes to i64
;   %2 = sub i64 %0, %1
;   ret i64 %2
; }
;
; define i64 @in_a_phi(i32 %0) {
; entry:
;   %1 = ptrtoint ptr @bytes to i64
;   %2 = add i64 %1, 3
;   switch i32 %0, label %block1 [
;     i32 1, label %block2
;     i32 2, label %block2
;   ]
;
; block1:
;   br label %block2
;
; block2:
;   %3 = phi i64 [ %2, %entry ], [ %2, %entry ], [ 9, %block1 ]
;   ret i64 %3
; }
;
; define { i8, <2 x i64> } @in_an_aggregate() {
; entry:
;   %0 = ptrtoint ptr getelementptr (i8, ptr @bytes, i64 5) to i64
;   %1 = insertelement <2 x i64> <i64 1, i64 poison>, i64 %0, i32 1
;   %2 = insertvalue { i8, <2 x i64> } { i8 7, <2 x i64> poison }, <2 x i64> %1, 1
;   ret { i8, <2 x i64> } %2
; }
