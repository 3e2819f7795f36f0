; A handler of SIGUSR1 that calls whatever has been chosen.

@chosen = global ptr null
@total = global i32 0

declare ptr @signal(i32, ptr)
declare ptr @malloc(i64)

define void @handler(i32 %signal) {
  %function = load volatile ptr, ptr @chosen
  call void %function(i16 1)
  ret void
}

define i32 @install() {
  call ptr @signal(i32 10, ptr @handler)
  ret i32 0
}

define internal void @add(i32 %amount) noinline {
  %before = load i32, ptr @total
  %after = add i32 %before, %amount
  store i32 %after, ptr @total
  ret void
}

define internal void @early(i16 %unused) {
  call void @add(i32 1)
  ret void
}

define internal void @late(i16 %unused) {
  call void @add(i32 1000)
  ret void
}

define internal void @allocating(i16 %unused) {
  call ptr @malloc(i64 1)
  ret void
}

define internal void @of_another_type(double %unused) {
  ret void
}

define i32 @choose_early() {
  store ptr @early, ptr @chosen
  ret i32 0
}

define i32 @choose_late() {
  store ptr @late, ptr @chosen
  ret i32 0
}

define i32 @choose_others() {
  store volatile ptr @allocating, ptr @chosen
  store volatile ptr @of_another_type, ptr @chosen
  ret i32 0
}

define i32 @spin() {
entry:
  br label %loop
loop:
  %turn = phi i32 [0, %entry], [%next, %loop]
  %next = add i32 %turn, 1
  call void @add(i32 0)
  %more = icmp ult i32 %next, 10
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}
