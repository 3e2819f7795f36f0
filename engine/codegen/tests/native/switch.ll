; Jump tables, ranges and search trees, at the ends of each type's range too.

@input = external global i8
@output = external global i8

define i8 @own.bytes(i8 %value) {
  switch i8 %value, label %exit [
    i8 -128, label %a   i8 -127, label %b   i8 -125, label %a   i8 -124, label %c
    i8 -2, label %a     i8 -1, label %b     i8 0, label %c      i8 1, label %exit   i8 2, label %b
    i8 60, label %c     i8 61, label %c     i8 62, label %c
    i8 127, label %b
  ]
a:
  br label %exit
b:
  br label %exit
c:
  br label %exit
exit:
  %result = phi i8 [ %value, %0 ], [ %value, %0 ], [ 101, %a ], [ 102, %b ], [ 103, %c ]
  ret i8 %result
}

define i8 @own.words(i64 %value) {
  switch i64 %value, label %exit [
    i64 -9223372036854775808, label %a
    i64 -10, label %b   i64 -9, label %b
    i64 1, label %a     i64 2, label %b     i64 4, label %c     i64 5, label %a     i64 9, label %b
    i64 4294967297, label %c
    i64 9223372036854775803, label %a       i64 9223372036854775804, label %b
    i64 9223372036854775806, label %a       i64 9223372036854775807, label %c
  ]
a:
  br label %exit
b:
  br label %exit
c:
  br label %exit
exit:
  %result = phi i8 [ 100, %0 ], [ 101, %a ], [ 102, %b ], [ 103, %c ]
  ret i8 %result
}

define i8 @own.exhaustive(i32 %value) {
  %low = and i32 %value, 3
  %label = mul i32 %low, 30
  switch i32 %label, label %never [ i32 0, label %a   i32 30, label %b   i32 60, label %c   i32 90, label %a ]
never:
  unreachable
a:
  ret i8 1
b:
  ret i8 2
c:
  ret i8 3
}

define void @own.test.switches() {
  br label %loop
loop:
  %index = phi i64 [ 0, %0 ], [ %next, %loop ]
  %from = getelementptr i64, ptr @input, i64 %index
  %to = getelementptr [3 x i8], ptr @output, i64 %index
  %word = load i64, ptr %from
  %byte = trunc i64 %index to i8
  %half = trunc i64 %word to i32
  %a = call i8 @own.bytes(i8 %byte)
  %b = call i8 @own.words(i64 %word)
  %c = call i8 @own.exhaustive(i32 %half)
  %with.a = insertvalue [3 x i8] poison, i8 %a, 0
  %with.b = insertvalue [3 x i8] %with.a, i8 %b, 1
  %with.c = insertvalue [3 x i8] %with.b, i8 %c, 2
  store [3 x i8] %with.c, ptr %to
  %next = add i64 %index, 1
  %more = icmp ult i64 %next, 512
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
