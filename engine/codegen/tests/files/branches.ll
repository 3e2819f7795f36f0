; Comparisons with zero, negations and `and` cost a branch nothing, and rare blocks are cold.

declare void @fail() cold

define i32 @conditions(ptr %p, i32 %a, double %x) {
  %is.null = icmp eq ptr %p, null
  br i1 %is.null, label %failed, label %check
check:
  %small = icmp ult i32 %a, 10
  %unordered.or.less = fcmp ult double %x, 1.0
  %both = select i1 %small, i1 %unordered.or.less, i1 false
  br i1 %both, label %exit, label %empty
empty:
  br label %other
other:
  br label %exit
failed:
  call void @fail()
  unreachable
exit:
  %result = phi i32 [ 7, %check ], [ %a, %other ]
  ret i32 %result
}

define i32 @table(i32 %x) {
  switch i32 %x, label %exit [ i32 1, label %a   i32 2, label %b   i32 4, label %a   i32 5, label %b   i32 900, label %a ]
a:
  ret i32 10
b:
  ret i32 20
exit:
  ret i32 %x
}

; ---- expected on x86_64 and aarch64
;
; @conditions:
; function u0:0(i64, i32, f64) -> i32 system_v {
;     ss0 = explicit_slot 0, align = 16
;     sig0 = () system_v
;     fn0 = u1:0 sig0
; block0(v0: i64, v1: i32, v2: f64):
;     brif v0, block2, block1
; block2:
;     v3 = iconst.i32 10
;     v4 = icmp.i32 ult v1, v3
;     v5 = f64const 0x1.0000000000000p0
;     v6 = fcmp.f64 ge v2, v5
;     v7 = iconst.i8 0
;     v8 = icmp eq v6, v7
;     v9 = band v4, v8
;     v12 = icmp.i32 uge v1, v3
;     brif v12, block5, block6
; block3:
;     v11 = iconst.i32 7
;     jump block4(v11)
; block6:
;     brif.i8 v6, block5, block3
; block5:
;     jump block4(v1)
; block4(v10: i32):
;     return v10
; block1 cold:
;     call fn0()
;     trap user1
; }
;
; @table:
; function u0:0(i32) -> i32 system_v {
;     ss0 = explicit_slot 0, align = 16
; block0(v0: i32):
;     v1 = iconst.i32 -1
;     v2 = iadd v0, v1
;     br_table v2, block4, [block1, block2, block3, block1, block2]
; block4:
;     v3 = iconst.i32 900
;     v4 = icmp.i32 eq v0, v3
;     brif v4, block1, block3
; block3:
;     return v0
; block2:
;     v5 = iconst.i32 20
;     return v5
; block1:
;     v6 = iconst.i32 10
;     return v6
; }
