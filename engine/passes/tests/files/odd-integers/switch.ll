; A large case gets a key that is no other case's, and a small value that equals that key is not taken for it.
; passes: odd-integers

define i32 @classify(i128 %x) {
entry:
  switch i128 %x, label %other [
    i128 1, label %small
    i128 -1, label %large
  ]

small:
  ret i32 1

large:
  ret i32 2

other:
  ret i32 0
}

define i32 @main() {
  %one = call i32 @classify(i128 1)
  %large = call i32 @classify(i128 -1)
  %its.key = call i32 @classify(i128 3)
  %low.half = call i32 @classify(i128 18446744073709551617)
  %expected = add i32 %one, %large
  %others = or i32 %its.key, %low.half
  %shifted = shl i32 %others, 4
  %r = or i32 %expected, %shifted
  ret i32 %r
}

; ---- expected on x86_64
;
; define i32 @classify(i128 %0) {
; entry:
;   %1 = trunc i128 %0 to i64
;   %2 = zext i64 %1 to i128
;   %3 = icmp eq i128 %2, %0
;   %4 = sub i64 %1, 2
;   %5 = icmp uge i64 %4, 2
;   %6 = and i1 %3, %5
;   %7 = select i1 %6, i64 %1, i64 2
;   %8 = icmp eq i128 %0, -1
;   %9 = select i1 %8, i64 3, i64 %7
;   switch i64 %9, label %block1 [
;     i64 1, label %block2
;     i64 3, label %block3
;   ]
;
; block1:
;   ret i32 0
;
; block2:
;   ret i32 1
;
; block3:
;   ret i32 2
; }
