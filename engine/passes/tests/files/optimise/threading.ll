; An edge that decides the next branch goes straight to where that leads.
; passes: thread-jumps combine dead-code clean-flow

define void @work(ptr %count) {
  %old = atomicrmw add ptr %count, i32 1 monotonic
  ret void
}

define i32 @status_then_test(i1 %fails, ptr %count) {
entry:
  br i1 %fails, label %failure, label %success
failure:
  call void @work(ptr %count)
  br label %returned
success:
  %loaded = load i32, ptr %count
  br label %returned
returned:
  %status = phi i32 [ -1, %failure ], [ 0, %success ]
  %payload = phi i32 [ 0, %failure ], [ %loaded, %success ]
  %doubled = shl i32 %payload, 1
  %failed = icmp slt i32 %status, 0
  br i1 %failed, label %report, label %done
report:
  call void @work(ptr %count)
  br label %done
done:
  ret i32 %doubled
}

define void @same_test_twice(i32 %x, ptr %count) {
entry:
  %small = icmp ult i32 %x, 5
  br i1 %small, label %first, label %between
first:
  call void @work(ptr %count)
  br label %between
between:
  %large = icmp ugt i32 %x, 9
  br i1 %large, label %second, label %done
second:
  call void @work(ptr %count)
  br label %done
done:
  ret void
}

; That would give the loop a second entrance.
define void @header_stays(ptr %count) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i32 %i, 8
  br i1 %more, label %body, label %done
body:
  call void @work(ptr %count)
  %next = add i32 %i, 1
  br label %header
done:
  ret void
}

define i32 @main() {
  %count = alloca i32
  store i32 0, ptr %count
  %ignored = call i32 @status_then_test(i1 true, ptr %count)
  call void @same_test_twice(i32 2, ptr %count)
  call void @same_test_twice(i32 7, ptr %count)
  call void @same_test_twice(i32 12, ptr %count)
  %status = call i32 @status_then_test(i1 false, ptr %count)
  ret i32 %status
}

; ---- expected on x86_64
;
; define i32 @status_then_test(i1 %0, ptr %1) {
; entry:
;   br i1 %0, label %block1, label %block2
;
; block1:
;   call void @work(ptr %1)
;   call void @work(ptr %1)
;   br label %block3
;
; block2:
;   %2 = load i32, ptr %1, align 4
;   %3 = shl i32 %2, 1
;   br label %block3
;
; block3:
;   %4 = phi i32 [ 0, %block1 ], [ %3, %block2 ]
;   ret i32 %4
; }
;
; define void @same_test_twice(i32 %0, ptr %1) {
; entry:
;   %2 = icmp ult i32 %0, 5
;   br i1 %2, label %block1, label %block2
;
; block1:
;   call void @work(ptr %1)
;   br label %block4
;
; block2:
;   %3 = icmp ugt i32 %0, 9
;   br i1 %3, label %block3, label %block4
;
; block3:
;   call void @work(ptr %1)
;   br label %block4
;
; block4:
;   ret void
; }
