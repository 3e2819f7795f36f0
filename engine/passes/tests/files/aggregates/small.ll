; A small aggregate becomes its leaves, and is whole only at calls and returns.
; passes: aggregates

%Nested = type { i8, [2 x i16], {} }

define %Nested @choose(i1 %which, %Nested %given, ptr %from) {
  %loaded = load %Nested, ptr %from
  %chosen = select i1 %which, %Nested %given, %Nested %loaded
  %inner = extractvalue %Nested %chosen, 1
  %changed = insertvalue [2 x i16] %inner, i16 9, 0
  %result = insertvalue %Nested { i8 1, [2 x i16] poison, {} zeroinitializer }, [2 x i16] %changed, 1
  store %Nested %result, ptr %from
  ret %Nested %result
}

define i32 @fibonacci(i32 %n) {
entry:
  br label %loop
loop:
  %pair = phi { i32, i32 } [ { i32 0, i32 1 }, %entry ], [ %frozen, %loop ]
  %a = extractvalue { i32, i32 } %pair, 0
  %b = extractvalue { i32, i32 } %pair, 1
  %sum = add i32 %a, %b
  %shifted = insertvalue { i32, i32 } %pair, i32 %b, 0
  %next = insertvalue { i32, i32 } %shifted, i32 %sum, 1
  %frozen = freeze { i32, i32 } %next
  %done = icmp uge i32 %a, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %a
}

define i8 @from_an_invoke(%Nested %given, ptr %at) personality ptr @__gxx_personality_v0 {
entry:
  %result = invoke %Nested @choose(i1 true, %Nested %given, ptr %at) to label %join unwind label %handler
handler:
  %exception = landingpad { ptr, i32 } cleanup
  br label %join
join:
  %either = phi %Nested [ %result, %entry ], [ %given, %handler ]
  %first = extractvalue %Nested %either, 0
  ret i8 %first
}

define i32 @main() {
  %at = alloca %Nested
  store %Nested zeroinitializer, ptr %at
  %first = call i8 @from_an_invoke(%Nested { i8 2, [2 x i16] [i16 3, i16 40], {} zeroinitializer }, ptr %at)
  %stored = load %Nested, ptr %at
  %last = extractvalue %Nested %stored, 1, 1
  %limit = zext i16 %last to i32
  %result = call i32 @fibonacci(i32 %limit)
  ret i32 %result
}

declare i32 @__gxx_personality_v0(...)

; ---- expected on x86_64
;
; %struct.0 = type { i8, [2 x i16], {} }
;
; define %struct.0 @choose(i1 %0, %struct.0 %1, ptr %2) {
; entry:
;   %3 = load i8, ptr %2, align 2
;   %4 = getelementptr i8, ptr %2, i64 2
;   %5 = load i16, ptr %4, align 2
;   %6 = getelementptr i8, ptr %2, i64 4
;   %7 = load i16, ptr %6, align 2
;   %8 = extractvalue %struct.0 %1, 0
;   %9 = extractvalue %struct.0 %1, 1, 0
;   %10 = extractvalue %struct.0 %1, 1, 1
;   %11 = select i1 %0, i8 %8, i8 %3
;   %12 = select i1 %0, i16 %9, i16 %5
;   %13 = select i1 %0, i16 %10, i16 %7
;   store i8 1, ptr %2, align 2
;   %14 = getelementptr i8, ptr %2, i64 2
;   store i16 9, ptr %14, align 2
;   %15 = getelementptr i8, ptr %2, i64 4
;   store i16 %13, ptr %15, align 2
;   %16 = insertvalue %struct.0 poison, i8 1, 0
;   %17 = insertvalue %struct.0 %16, i16 9, 1, 0
;   %18 = insertvalue %struct.0 %17, i16 %13, 1, 1
;   ret %struct.0 %18
; }
;
; define i32 @fibonacci(i32 %0) {
; entry:
;   br label %block1
;
; block1:
;   %1 = phi i32 [ 0, %entry ], [ %4, %block1 ]
;   %2 = phi i32 [ 1, %entry ], [ %5, %block1 ]
;   %3 = add i32 %1, %2
;   %4 = freeze i32 %2
;   %5 = freeze i32 %3
;   %6 = icmp uge i32 %1, %0
;   br i1 %6, label %block2, label %block1
;
; block2:
;   ret i32 %1
; }
;
; %struct.0 = type { i8, [2 x i16], {} }
;
; define i8 @from_an_invoke(%struct.0 %0, ptr %1) personality ptr @__gxx_personality_v0 {
; entry:
;   %2 = invoke %struct.0 @choose(i1 true, %struct.0 %0, ptr %1) to label %block1 unwind label %block2
;
; block1:
;   %3 = extractvalue %struct.0 %2, 0
;   %4 = extractvalue %struct.0 %2, 1, 0
;   %5 = extractvalue %struct.0 %2, 1, 1
;   br label %block3
;
; block2:
;   %6 = landingpad { ptr, i32 } cleanup
;   %7 = extractvalue %struct.0 %0, 0
;   %8 = extractvalue %struct.0 %0, 1, 0
;   %9 = extractvalue %struct.0 %0, 1, 1
;   br label %block3
;
; block3:
;   %10 = phi i8 [ %3, %block1 ], [ %7, %block2 ]
;   %11 = phi i16 [ %4, %block1 ], [ %8, %block2 ]
;   %12 = phi i16 [ %5, %block1 ], [ %9, %block2 ]
;   ret i8 %10
; }
