; Allocas, constant offsets and symbols fold into loads and stores.
; effort: fast

@table = external global [4 x i32]

define i32 @locals(i32 %x) {
  %a = alloca i32
  %b = alloca { i64, i32 }
  %field = getelementptr { i64, i32 }, ptr %b, i32 0, i32 1
  store i32 %x, ptr %a
  store i32 1, ptr %field
  br label %next
next:
  %loaded = load i32, ptr %a
  ret i32 %loaded
}

define void @indexed(i32 %index) {
  %element = getelementptr [4 x i32], ptr @table, i64 1, i32 %index
  %old = load i32, ptr %element
  store i32 %old, ptr getelementptr (i8, ptr @table, i64 4)
  ret void
}

define ptr @over.aligned() {
  %line = alloca [8 x i8], align 64
  ret ptr %line
}

; ---- expected on x86_64 and aarch64
;
; @locals:
; function u0:0(i32) -> i32 system_v {
;     ss0 = explicit_slot 24, align = 16
; block0(v0: i32):
;     v1 = stack_addr.i64 ss0
;     store notrap v0, v1
;     v2 = iconst.i32 1
;     store notrap v2, v1+16
;     v3 = load.i32 notrap aligned v1
;     return v3
; }
;
; @indexed:
; function u0:0(i32) system_v {
;     ss0 = explicit_slot 0, align = 16
;     gv0 = symbol userextname0
; block0(v0: i32):
;     v1 = sextend.i64 v0
;     v2 = iconst.i64 2
;     v3 = ishl v1, v2
;     v4 = symbol_value.i64 gv0
;     v5 = iadd v4, v3
;     v6 = load.i32 notrap aligned v5+16
;     store notrap v6, v4+4
;     return
; }
;
; @over.aligned:
; function u0:0() -> i64 system_v {
;     ss0 = explicit_slot 72, align = 16
; block0:
;     v0 = stack_addr.i64 ss0+63
;     v1 = iconst.i64 -64
;     v2 = band v0, v1
;     return v2
; }
