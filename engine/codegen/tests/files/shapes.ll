; A local is copied in the pieces that it was written in, and a byte selects a case without its sign.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define void @copy(ptr %to, i32 %a, i8 %b) {
  %local = alloca [20 x i8], align 8
  store i32 %a, ptr %local
  %flag = getelementptr i8, ptr %local, i64 5
  store i8 %b, ptr %flag
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %local, i64 20, i1 false)
  ret void
}

define i32 @opcode(i8 %x) {
  switch i8 %x, label %none [ i8 126, label %a   i8 127, label %b   i8 -128, label %a   i8 -127, label %b ]
a:
  ret i32 10
b:
  ret i32 20
none:
  ret i32 0
}

; ---- expected on x86_64 and aarch64
;
; @copy:
; function u0:0(i64, i32, i8) system_v {
;     ss0 = explicit_slot 20, align = 16
; block0(v0: i64, v1: i32, v2: i8):
;     v3 = stack_addr.i64 ss0
;     store notrap v1, v3
;     store notrap v2, v3+5
;     v4 = load.i32 notrap v3
;     store notrap v4, v0
;     v5 = uload8.i64 notrap aligned v3+4
;     v6 = ireduce.i8 v5
;     store notrap v6, v0+4
;     v7 = uload8.i64 notrap aligned v3+5
;     v8 = ireduce.i8 v7
;     store notrap v8, v0+5
;     v9 = uload16.i64 notrap v3+6
;     v10 = ireduce.i16 v9
;     store notrap v10, v0+6
;     v11 = load.i64 notrap v3+8
;     store notrap v11, v0+8
;     v12 = load.i32 notrap v3+16
;     store notrap v12, v0+16
;     return
; }
;
; @opcode:
; function u0:0(i8) -> i32 system_v {
;     ss0 = explicit_slot 0, align = 16
; block0(v0: i8):
;     v1 = uextend.i32 v0
;     v2 = iconst.i32 -126
;     v3 = iadd v1, v2
;     br_table v3, block3, [block1, block2, block1, block2]
; block3:
;     v4 = iconst.i32 0
;     return v4
; block2:
;     v5 = iconst.i32 20
;     return v5
; block1:
;     v6 = iconst.i32 10
;     return v6
; }
