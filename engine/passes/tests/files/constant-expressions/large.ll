; A large expression is computed once, in the entry block.
; passes: constant-expressions

@anchor = global i8 0

define i64 @large(i1 %wanted) {
  br i1 %wanted, label %use, label %skip
use:
  %slot = extractvalue [20 x i64] [i64 ptrtoint (ptr @anchor to i64), i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7,
    i64 8, i64 9, i64 10, i64 11, i64 12, i64 13, i64 14, i64 15, i64 16, i64 17, i64 18, i64 19], 0
  ret i64 %slot
skip:
  ret i64 0
}

; ---- expected on x86_64
;
; define i64 @large(i1 %0) {
; entry:
;   %1 = ptrtoint ptr @anchor to i64
;   %2 = insertvalue [20 x i64] [i64 poison, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, i64 12, i64 13, i64 14, i64 15, i64 16, i64 17, i64 18, i64 19], i64 %1, 0
;   br i1 %0, label %block1, label %block2
;
; block1:
;   %3 = extractvalue [20 x i64] %2, 0
;   ret i64 %3
;
; block2:
;   ret i64 0
; }
