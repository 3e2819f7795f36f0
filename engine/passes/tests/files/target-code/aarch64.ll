; passes: target-code
; targets: aarch64

define <8 x i8> @two_tables(<16 x i8> %low, <16 x i8> %high, <8 x i8> %indices) {
  %found = call <8 x i8> @llvm.aarch64.neon.tbl2.v8i8(<16 x i8> %low, <16 x i8> %high, <8 x i8> %indices)
  ret <8 x i8> %found
}

; Older front ends give reductions these names.
define i32 @across_lanes(<16 x i8> %a) {
  %largest = call i32 @llvm.aarch64.neon.umaxv.i32.v16i8(<16 x i8> %a)
  %least = call i32 @llvm.aarch64.neon.sminv.i32.v16i8(<16 x i8> %a)
  %both = add i32 %largest, %least
  ret i32 %both
}

define i64 @counter() {
  %ticks = call i64 asm sideeffect "isb; mrs $0, cntvct_el0 // after all before it", "=r"()
  ret i64 %ticks
}

; ---- expected on aarch64
;
; define <8 x i8> @two_tables(<16 x i8> %0, <16 x i8> %1, <8 x i8> %2) {
; entry:
;   %3 = shufflevector <8 x i8> %2, <8 x i8> poison, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison>
;   %4 = call <16 x i8> @llvm.aarch64.neon.tbl1.v16i8(<16 x i8> %0, <16 x i8> %3)
;   %5 = sub <16 x i8> %3, splat (i8 16)
;   %6 = call <16 x i8> @llvm.aarch64.neon.tbl1.v16i8(<16 x i8> %1, <16 x i8> %5)
;   %7 = or <16 x i8> %4, %6
;   %8 = shufflevector <16 x i8> %7, <16 x i8> poison, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
;   ret <8 x i8> %8
; }
;
; define i32 @across_lanes(<16 x i8> %0) {
; entry:
;   %1 = call i8 @llvm.vector.reduce.umax(<16 x i8> %0)
;   %2 = zext i8 %1 to i32
;   %3 = call i8 @llvm.vector.reduce.smin(<16 x i8> %0)
;   %4 = sext i8 %3 to i32
;   %5 = add i32 %2, %4
;   ret i32 %5
; }
;
; define i64 @counter() {
; entry:
;   call void asm sideeffect ".byte 0xdf, 0x3f, 0x03, 0xd5", "~{x0},~{x1},~{x2},~{x3},~{x4},~{x5},~{x6},~{x7},~{x8},~{x9},~{x10},~{x11},~{x12},~{x13},~{x14},~{x15},~{x16},~{x17},~{v0},~{v1},~{v2},~{v3},~{v4},~{v5},~{v6},~{v7},~{v16},~{v17},~{v18},~{v19},~{v20},~{v21},~{v22},~{v23},~{v24},~{v25},~{v26},~{v27},~{v28},~{v29},~{v30},~{v31},~{cc},~{memory}"()
;   %0 = call i64 asm sideeffect ".byte 0x40, 0xe0, 0x3b, 0xd5", "={x0},~{x1},~{x2},~{x3},~{x4},~{x5},~{x6},~{x7},~{x8},~{x9},~{x10},~{x11},~{x12},~{x13},~{x14},~{x15},~{x16},~{x17},~{v0},~{v1},~{v2},~{v3},~{v4},~{v5},~{v6},~{v7},~{v16},~{v17},~{v18},~{v19},~{v20},~{v21},~{v22},~{v23},~{v24},~{v25},~{v26},~{v27},~{v28},~{v29},~{v30},~{v31},~{cc},~{memory}"()
;   ret i64 %0
; }
