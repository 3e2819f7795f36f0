; An `fp128` keeps its type from call to call, and crosses a phi as its bits.
; passes: odd-floats

define i1 @polynomial(fp128 %x, i32 %n) {
  %coefficient = uitofp i32 %n to fp128
  %square = fmul fp128 %x, %x
  %r = fcmp ult fp128 %square, %coefficient
  ret i1 %r
}

define fp128 @from_an_invoke(i1 %calls) personality ptr @personality {
entry:
  br i1 %calls, label %call, label %join

call:
  %result = invoke fp128 @compute() to label %join unwind label %caught

caught:
  %pad = landingpad { ptr, i32 } catch ptr null
  unreachable

join:
  %r = phi fp128 [ %result, %call ], [ 0xL00000000000000003FFF000000000000, %entry ]
  ret fp128 %r
}

declare fp128 @compute()
declare i32 @personality(...)

; ---- expected on x86_64
;
; define i1 @polynomial(fp128 %0, i32 %1) {
; entry:
;   %2 = zext i32 %1 to i64
;   %3 = call fp128 @__floatditf(i64 %2) nounwind
;   %4 = call fp128 @__multf3(fp128 %0, fp128 %0) nounwind
;   %5 = call i32 @__getf2(fp128 %4, fp128 %3) nounwind
;   %6 = icmp sge i32 %5, 0
;   %7 = xor i1 %6, true
;   ret i1 %7
; }
;
; define fp128 @from_an_invoke(i1 %0) personality ptr @personality {
; entry:
;   br i1 %0, label %block1, label %block4
;
; block1:
;   %1 = invoke fp128 @compute() to label %block2 unwind label %block3
;
; block2:
;   %2 = bitcast fp128 %1 to i128
;   br label %block4
;
; block3:
;   %3 = landingpad { ptr, i32 } catch ptr null
;   unreachable
;
; block4:
;   %4 = phi i128 [ %2, %block2 ], [ 85065399433376081038215121361612832768, %entry ]
;   %5 = bitcast i128 %4 to fp128
;   ret fp128 %5
; }
