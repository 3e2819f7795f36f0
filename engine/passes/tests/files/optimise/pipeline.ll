; The whole pipeline: hints, layout, and what must keep its meaning.
; passes: optimise

declare i64 @llvm.expect.i64(i64, i64)
declare i1 @llvm.is.constant.i32(i32)
declare double @sqrt(double)
declare void @work()
declare void @complain() cold

define void @expected(i32 %x) {
entry:
  %wide = sext i32 %x to i64
  %hinted = call i64 @llvm.expect.i64(i64 %wide, i64 0)
  %is_set = icmp ne i64 %hinted, 0
  br i1 %is_set, label %rare, label %done
rare:
  call void @work()
  br label %done
done:
  ret void
}

; The loop's body follows its test, and the complaint goes out of the way.
define void @laid_out(ptr %flags) {
entry:
  br label %test
test:
  %stop = load volatile i1, ptr %flags
  br i1 %stop, label %done, label %body
body:
  %fine = load volatile i1, ptr %flags
  br i1 %fine, label %test, label %trouble
trouble:
  call void @complain()
  br label %test
done:
  ret void
}

define i1 @is_constant(i32 %x) {
  %slot = alloca i32
  store i32 4, ptr %slot
  %four = load i32, ptr %slot
  %yes = call i1 @llvm.is.constant.i32(i32 %four)
  %no = call i1 @llvm.is.constant.i32(i32 %x)
  %differ = xor i1 %yes, %no
  ret i1 %differ
}

define double @root(double %x) {
  %root = call double @sqrt(double %x)
  ret double %root
}

define i32 @tail_call(i32 %x) {
  %unused = add i32 %x, 1
  %result = musttail call i32 @tail_call(i32 %x)
  ret i32 %result
}

define i32 @left_alone() noinline optnone {
  %slot = alloca i32
  store i32 4, ptr %slot
  %four = load i32, ptr %slot
  ret i32 %four
}

; ---- expected on x86_64
;
; define void @expected(i32 %0) {
; entry:
;   %1 = icmp ne i32 %0, 0
;   br i1 %1, label %block1, label %block2, !prof !{!"branch_weights", i32 1, i32 2000}
;
; block1:
;   call void @work()
;   br label %block2
;
; block2:
;   ret void
; }
; block1 is cold
;
; define void @laid_out(ptr %0) {
; entry:
;   br label %block1
;
; block1:
;   %1 = load volatile i1, ptr %0, align 1
;   br i1 %1, label %block2, label %block3, !prof !{!"branch_weights", i32 1, i32 2000}
;
; block2:
;   ret void
;
; block3:
;   %2 = load volatile i1, ptr %0, align 1
;   br i1 %2, label %block1, label %block4, !prof !{!"branch_weights", i32 2000, i32 1}
;
; block4:
;   call void @complain() cold
;   br label %block1
; }
; block4 is cold
;
; define i1 @is_constant(i32 %0) {
; entry:
;   ret i1 true
; }
;
; define double @root(double %0) {
; entry:
;   %1 = fcmp olt double %0, 0.0
;   br i1 %1, label %block1, label %block2, !prof !{!"branch_weights", i32 1, i32 2000}
;
; block1:
;   %2 = call double @sqrt(double %0) nobuiltin
;   br label %block3
;
; block2:
;   %3 = call double @llvm.sqrt(double %0)
;   br label %block3
;
; block3:
;   %4 = phi double [ %3, %block2 ], [ %2, %block1 ]
;   ret double %4
; }
; block1 is cold
;
; define i32 @tail_call(i32 %0) {
; entry:
;   %1 = musttail call i32 @tail_call(i32 %0)
;   ret i32 %1
; }
