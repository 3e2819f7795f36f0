; What Cranelift's optimiser would get wrong or fail on.

define i128 @minimum(i128 %a, i128 %b) {
  %less = icmp slt i128 %a, %b
  %result = select i1 %less, i128 %a, i128 %b
  ret i128 %result
}

define void @volatile(ptr %p) {
  store volatile i32 1, ptr %p
  %again = load volatile i32, ptr %p
  ret void
}

define i8 @narrow.conversion(float %x) {
  %result = fptoui float %x to i8
  ret i8 %result
}

; ---- expected on x86_64 and aarch64
;
; @minimum:
; function u0:0(i64, i64, i64, i64) -> i64, i64 system_v {
;     ss0 = explicit_slot 0, align = 16
; block0(v0: i64, v1: i64, v2: i64, v3: i64):
;     v4 = iconcat v0, v1
;     v5 = iconcat v2, v3
;     v6 = icmp slt v4, v5
;     v7, v8 = isplit v4
;     v9, v10 = isplit v5
;     v11 = select v6, v7, v9
;     v12 = select v6, v8, v10
;     v13 = iconcat v11, v12
;     v14, v15 = isplit v13
;     return v14, v15
; }
;
; @volatile:
; function u0:0(i64) system_v {
;     ss0 = explicit_slot 0, align = 16
; block0(v0: i64):
;     sequence_point
;     v1 = iconst.i32 1
;     store notrap v1, v0
;     sequence_point
;     sequence_point
;     v2 = load.i32 notrap aligned v0
;     sequence_point
;     return
; }
;
; @narrow.conversion:
; function u0:0(f32) -> i8 system_v {
;     ss0 = explicit_slot 0, align = 16
; block0(v0: f32):
;     v1 = fcvt_to_sint_sat.i32 v0
;     v2 = ireduce.i8 v1
;     return v2
; }
