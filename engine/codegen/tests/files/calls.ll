; Cranelift is given registers and words. `u1` names are slots, and `u2` names are routines.

declare i32 @printf(ptr, ...)
declare void @wide(i64, i64, i64, i64, i64, i128, i8 signext)

define void @variadic(ptr %format) {
  call i32 (ptr, ...) @printf(ptr %format, double 1.0)
  ret void
}

define void @split(i64 %a, i128 %pair, i8 %byte) {
  call void @wide(i64 %a, i64 %a, i64 %a, i64 %a, i64 %a, i128 %pair, i8 signext %byte)
  ret void
}

; ---- expected on x86_64
;
; @variadic:
; function u0:0(i64) system_v {
;     ss0 = explicit_slot 0, align = 16
;     sig0 = (i64, f64) -> i32 system_v
;     fn0 = colocated u2:0 sig0
; block0(v0: i64):
;     v1 = f64const 0x1.0000000000000p0
;     v2 = call fn0(v0, v1)
;     return
; }
;
; @split:
; function u0:0(i64, i64, i64, i8) system_v {
;     ss0 = explicit_slot 0, align = 16
;     sig0 = (i64, i64, i64, i64, i64, i32, i64, i64) system_v
;     fn0 = u1:0 sig0
; block0(v0: i64, v1: i64, v2: i64, v3: i8):
;     v4 = iconcat v1, v2
;     v5, v6 = isplit v4
;     v7 = sextend.i32 v3
;     call fn0(v0, v0, v0, v0, v0, v7, v5, v6)
;     return
; }

; ---- expected on aarch64
;
; @variadic:
; function u0:0(i64) system_v {
;     ss0 = explicit_slot 0, align = 16
;     sig0 = (i64, f64) -> i32 system_v
;     fn0 = u1:0 sig0
; block0(v0: i64):
;     v1 = f64const 0x1.0000000000000p0
;     v2 = call fn0(v0, v1)
;     return
; }
;
; @split:
; function u0:0(i64, i64, i64, i64, i8) system_v {
;     ss0 = explicit_slot 0, align = 16
;     sig0 = (i64, i64, i64, i64, i64, i64, i64, i64, i32) system_v
;     fn0 = u1:0 sig0
; block0(v0: i64, v1: i64, v2: i64, v3: i64, v4: i8):
;     v5 = iconcat v2, v3
;     v6, v7 = isplit v5
;     v8 = sextend.i32 v4
;     call fn0(v0, v0, v0, v0, v0, v6, v6, v7, v8)
;     return
; }
