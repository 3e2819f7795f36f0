; A branch through a constant table switches on the index, unless the address has another use.
; passes: indirect-branches

@handlers = internal constant [4 x ptr] [ptr blockaddress(@dispatch, %b), ptr null, ptr blockaddress(@dispatch, %a),
                                         ptr blockaddress(@dispatch, %b)]
@observed_handlers = internal constant [2 x ptr] [ptr blockaddress(@observed, %a), ptr blockaddress(@observed, %b)]

define i32 @dispatch(i64 %first, i64 %second) {
entry:
  %first.at = getelementptr ptr, ptr @handlers, i64 %first
  %first.target = load ptr, ptr %first.at
  br label %branch
a:
  %second.at = getelementptr [4 x ptr], ptr @handlers, i64 0, i64 %second
  %second.target = load ptr, ptr %second.at
  br label %branch
b:
  %result = phi i32 [ %steps, %branch ]
  ret i32 %result
not_in_the_table:
  %unused = phi i32 [ 0, %branch ]
  ret i32 %unused
branch:
  %steps = phi i32 [ 1, %entry ], [ 2, %a ]
  %target = phi ptr [ %first.target, %entry ], [ %second.target, %a ]
  indirectbr ptr %target, [label %a, label %b, label %not_in_the_table]
}

define i1 @observed(i64 %index) {
  %at = getelementptr ptr, ptr @observed_handlers, i64 %index
  %target = load ptr, ptr %at
  indirectbr ptr %target, [label %a, label %b]
a:
  ret i1 false
b:
  %is_b = icmp eq ptr %target, blockaddress(@observed, %b)
  ret i1 %is_b
}

define i32 @main() {
  %steps = call i32 @dispatch(i64 2, i64 3)
  %is_b = call i1 @observed(i64 1)
  %status = select i1 %is_b, i32 %steps, i32 100
  ret i32 %status
}

; ---- expected on x86_64
;
; define i32 @dispatch(i64 %0, i64 %1) {
; entry:
;   %2 = getelementptr [8 x i8], ptr @handlers, i64 %0
;   %3 = inttoptr i64 %0 to ptr
;   br label %block1
;
; block1:
;   %4 = phi i32 [ 1, %entry ], [ 2, %block3 ]
;   %5 = phi ptr [ %3, %entry ], [ %8, %block3 ]
;   %6 = ptrtoint ptr %5 to i64
;   switch i64 %6, label %block2 [
;     i64 0, label %block4
;     i64 2, label %block3
;     i64 3, label %block4
;   ]
;
; block2:
;   unreachable
;
; block3:
;   %7 = getelementptr [8 x i8], ptr @handlers, i64 %1
;   %8 = inttoptr i64 %1 to ptr
;   br label %block1
;
; block4:
;   %9 = phi i32 [ %4, %block1 ], [ %4, %block1 ]
;   ret i32 %9
;
; block5:
;   unreachable
; }
;
; define i1 @observed(i64 %0) {
; entry:
;   %1 = getelementptr [8 x i8], ptr @observed_handlers, i64 %0
;   %2 = load ptr, ptr %1, align 8
;   %3 = ptrtoint ptr %2 to i64
;   switch i64 %3, label %block1 [
;     i64 2, label %block2
;     i64 3, label %block3
;   ]
;
; block1:
;   unreachable
;
; block2:
;   ret i1 false
;
; block3:
;   %4 = icmp eq ptr %2, inttoptr (i64 3 to ptr)
;   ret i1 %4
; }
