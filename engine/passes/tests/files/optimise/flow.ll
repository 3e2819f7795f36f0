; Branches that decide nothing go, and straight lines are merged.
; passes: clean-flow

declare void @work()
declare i32 @personality(...)

define i32 @two_way_switch(i8 %tag) {
entry:
  switch i8 %tag, label %impossible [ i8 0, label %none  i8 1, label %some ]
impossible:
  unreachable
none:
  ret i32 0
some:
  br label %onward
onward:
  ret i32 1
}

define i32 @nested_joins(i1 %a, i1 %b) {
entry:
  br i1 %a, label %inner, label %outer_join
inner:
  call void @work()
  br i1 %b, label %deepest, label %inner_join
deepest:
  call void @work()
  br label %inner_join
inner_join:
  %first = phi i32 [ 1, %inner ], [ 2, %deepest ]
  br label %outer_join
outer_join:
  %second = phi i32 [ 0, %entry ], [ %first, %inner_join ]
  ret i32 %second
}

define void @cannot_unwind() personality ptr @personality {
entry:
  invoke void @work() nounwind to label %done unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
done:
  ret void
}

; A block whose address is taken keeps its place.
define void @computed_goto(i1 %which) {
entry:
  %target = select i1 %which, ptr blockaddress(@computed_goto, %empty), ptr blockaddress(@computed_goto, %done)
  indirectbr ptr %target, [label %empty, label %done]
empty:
  br label %done
done:
  ret void
}

; ---- expected on x86_64
;
; define i32 @two_way_switch(i8 %0) {
; entry:
;   %1 = icmp eq i8 %0, 0
;   br i1 %1, label %block1, label %block2
;
; block1:
;   ret i32 0
;
; block2:
;   ret i32 1
; }
;
; define i32 @nested_joins(i1 %0, i1 %1) {
; entry:
;   br i1 %0, label %block1, label %block3
;
; block1:
;   call void @work()
;   br i1 %1, label %block2, label %block3
;
; block2:
;   call void @work()
;   br label %block3
;
; block3:
;   %2 = phi i32 [ 0, %entry ], [ 1, %block1 ], [ 2, %block2 ]
;   ret i32 %2
; }
;
; define void @cannot_unwind() personality ptr @personality {
; entry:
;   call void @work() nounwind
;   ret void
; }
