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
