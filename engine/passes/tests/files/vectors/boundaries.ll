; Calls keep whole vectors, which are converted by a cast where one fits and otherwise through memory.
; passes: vectors

declare <2 x float> @may_throw(<2 x float>)
declare i32 @personality(...)

define <8 x float> @wide(<8 x float> %a) {
  %negated = fneg <8 x float> %a
  ret <8 x float> %negated
}

define <2 x float> @passed_on(<2 x float> %a, ptr %at) {
  %result = call <2 x float> @may_throw(<2 x float> %a)
  store <2 x float> %result, ptr %at
  ret <2 x float> %result
}

define <2 x float> @invoke_into_phi(<2 x float> %a, i32 %which) personality ptr @personality {
entry:
  switch i32 %which, label %call [ i32 0, label %join
                                   i32 1, label %join ]
call:
  %result = invoke <2 x float> @may_throw(<2 x float> %a) to label %join unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  br label %join
join:
  %merged = phi <2 x float> [ %a, %entry ], [ %a, %entry ], [ %result, %call ], [ <float 1.0, float 2.0>, %pad ]
  ret <2 x float> %merged
}

; ---- expected on x86_64
;
; define <8 x float> @wide(<8 x float> %0) {
; entry:
;   %1 = alloca [32 x i8], align 16
;   %2 = alloca [32 x i8], align 16
;   store <8 x float> %0, ptr %1, align 16
;   %3 = load <4 x float>, ptr %1, align 16
;   %4 = getelementptr i8, ptr %1, i64 16
;   %5 = load <4 x float>, ptr %4, align 16
;   %6 = fneg <4 x float> %3
;   %7 = fneg <4 x float> %5
;   store <4 x float> %6, ptr %2, align 16
;   %8 = getelementptr i8, ptr %2, i64 16
;   store <4 x float> %7, ptr %8, align 16
;   %9 = load <8 x float>, ptr %2, align 16
;   ret <8 x float> %9
; }
;
; define <2 x float> @invoke_into_phi(<2 x float> %0, i32 %1) personality ptr @personality {
; entry:
;   %2 = bitcast <2 x float> %0 to double
;   %3 = insertelement <2 x double> zeroinitializer, double %2, i32 0
;   %4 = bitcast <2 x double> %3 to <4 x float>
;   switch i32 %1, label %block1 [
;     i32 0, label %block4
;     i32 1, label %block4
;   ]
;
; block1:
;   %5 = invoke <2 x float> @may_throw(<2 x float> %0) to label %block2 unwind label %block3
;
; block2:
;   %6 = bitcast <2 x float> %5 to double
;   %7 = insertelement <2 x double> zeroinitializer, double %6, i32 0
;   %8 = bitcast <2 x double> %7 to <4 x float>
;   br label %block4
;
; block3:
;   %9 = landingpad { ptr, i32 } cleanup
;   br label %block4
;
; block4:
;   %10 = phi <4 x float> [ %4, %entry ], [ %4, %entry ], [ %8, %block2 ], [ <float 1.0, float 2.0, float 2.0, float 2.0>, %block3 ]
;   %11 = bitcast <4 x float> %10 to <2 x double>
;   %12 = extractelement <2 x double> %11, i32 0
;   %13 = bitcast double %12 to <2 x float>
;   ret <2 x float> %13
; }
