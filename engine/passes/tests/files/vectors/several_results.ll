; passes: vectors
; An intrinsic with several results is left whole, with whole operands.

define <2 x i1> @overflows(<2 x i32> %a, <2 x i32> %b) {
  %twice = add <2 x i32> %a, %a
  %both = call { <2 x i32>, <2 x i1> } @llvm.uadd.with.overflow.v2i32(<2 x i32> %twice, <2 x i32> %b)
  %overflows = extractvalue { <2 x i32>, <2 x i1> } %both, 1
  ret <2 x i1> %overflows
}

; ---- expected on x86_64
;
; define <2 x i1> @overflows(<2 x i32> %0, <2 x i32> %1) {
; entry:
;   %2 = bitcast <2 x i32> %0 to double
;   %3 = insertelement <2 x double> zeroinitializer, double %2, i32 0
;   %4 = bitcast <2 x double> %3 to <4 x i32>
;   %5 = add <4 x i32> %4, %4
;   %6 = bitcast <4 x i32> %5 to <2 x double>
;   %7 = extractelement <2 x double> %6, i32 0
;   %8 = bitcast double %7 to <2 x i32>
;   %9 = call { <2 x i32>, <2 x i1> } @llvm.uadd.with.overflow(<2 x i32> %8, <2 x i32> %1)
;   %10 = extractvalue { <2 x i32>, <2 x i1> } %9, 1
;   ret <2 x i1> %10
; }
