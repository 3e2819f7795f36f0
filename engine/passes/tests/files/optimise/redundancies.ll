; Loads and conditions that are known from what dominates them. Functions without an expectation must not change.
; passes: redundancies

@first = global i32 0
@second = global i32 0
@other_name = alias i32, ptr @first

declare void @anything()
declare void @keep(ptr)
declare i32 @only_reads() memory(read)

define i32 @across_other_writes(ptr %object, i1 %which) {
entry:
  %local = alloca i32
  call void @keep(ptr %local)
  %next = getelementptr i8, ptr %object, i64 4
  store i32 1, ptr %object
  br i1 %which, label %writes, label %join
writes:
  store i32 2, ptr %next
  store i32 3, ptr %local
  %ignored = call i32 @only_reads()
  br label %join
join:
  %value = load i32, ptr %object
  ret i32 %value
}

define i32 @distinct_globals() {
  store i32 1, ptr @first
  store i32 2, ptr @second
  %value = load i32, ptr @first
  ret i32 %value
}

define i32 @unaliased(ptr noalias %own, ptr %other) {
  store i32 1, ptr %own
  store i32 2, ptr %other
  call void @anything()
  %value = load i32, ptr %own
  ret i32 %value
}

define i32 @invariant(ptr %table) {
  %before = load i32, ptr %table, !invariant.load !{}
  call void @anything()
  %after = load i32, ptr %table, !invariant.load !{}
  ret i32 %after
}

define i1 @implied(i32 %x) {
entry:
  %small = icmp ult i32 %x, 5
  br i1 %small, label %inside, label %outside
inside:
  %negative = icmp slt i32 %x, 0
  ret i1 %negative
outside:
  %is_nine = icmp eq i32 %x, 9
  ret i1 %is_nine
}

define i32 @written_through_an_alias() {
  store i32 1, ptr @first
  store i32 2, ptr @other_name
  %value = load i32, ptr @first
  ret i32 %value
}

define i32 @escaped(ptr noalias %own) {
  call void @keep(ptr %own)
  store i32 1, ptr %own
  call void @anything()
  %value = load i32, ptr %own
  ret i32 %value
}

define i32 @partly_overwritten(ptr %object) {
  store i32 1, ptr %object
  %last = getelementptr i8, ptr %object, i64 3
  store i8 2, ptr %last
  %value = load i32, ptr %object
  ret i32 %value
}

define i32 @written_later_in_the_loop(ptr %object, i1 %again) {
entry:
  store i32 1, ptr %object
  br label %loop
loop:
  %value = load i32, ptr %object
  store i32 2, ptr %object
  br i1 %again, label %loop, label %done
done:
  ret i32 %value
}

define i32 @other_threads(ptr %data, ptr %flag) {
  %before = load i32, ptr %data
  %ready = load atomic i32, ptr %flag acquire, align 4
  %after = load i32, ptr %data
  %volatile = load volatile i32, ptr %data
  ret i32 %after
}

; ---- expected on x86_64
;
; define i32 @across_other_writes(ptr %0, i1 %1) {
; entry:
;   %2 = alloca [4 x i8], align 4
;   call void @keep(ptr %2)
;   %3 = getelementptr i8, ptr %0, i64 4
;   store i32 1, ptr %0, align 4
;   br i1 %1, label %block1, label %block2
;
; block1:
;   store i32 2, ptr %3, align 4
;   store i32 3, ptr %2, align 4
;   %4 = call i32 @only_reads() memory(read)
;   br label %block2
;
; block2:
;   ret i32 1
; }
;
; define i32 @distinct_globals() {
; entry:
;   store i32 1, ptr @first, align 4
;   store i32 2, ptr @second, align 4
;   ret i32 1
; }
;
; define i32 @unaliased(ptr noalias %0, ptr %1) {
; entry:
;   store i32 1, ptr %0, align 4
;   store i32 2, ptr %1, align 4
;   call void @anything()
;   ret i32 1
; }
;
; define i32 @invariant(ptr %0) {
; entry:
;   %1 = load i32, ptr %0, align 4, !invariant.load !{}
;   call void @anything()
;   ret i32 %1
; }
;
; define i1 @implied(i32 %0) {
; entry:
;   %1 = icmp ult i32 %0, 5
;   br i1 %1, label %block1, label %block2
;
; block1:
;   ret i1 false
;
; block2:
;   %2 = icmp eq i32 %0, 9
;   ret i1 %2
; }
