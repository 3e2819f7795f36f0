; One function for each kind of type test.

define i32 @is_unary(ptr %p) {
  %is = call i1 @llvm.type.test(ptr %p, metadata !"unary")
  %answer = zext i1 %is to i32
  ret i32 %answer
}

define i32 @is_shape(ptr %p) noinline optnone {
  %is = call i1 @llvm.public.type.test(ptr %p, metadata !"shape")
  %answer = zext i1 %is to i32
  ret i32 %answer
}

; These two call the second entry of a table, or give -1.
define i32 @call_second(ptr %table) {
  %pair = call { ptr, i1 } @llvm.type.checked.load(ptr %table, i32 8, metadata !"shape")
  %is = extractvalue { ptr, i1 } %pair, 1
  br i1 %is, label %good, label %bad
good:
  %entry = extractvalue { ptr, i1 } %pair, 0
  %result = call i32 %entry(i32 10)
  ret i32 %result
bad:
  ret i32 -1
}

define i32 @call_second_relative(ptr %table) {
  %pair = call { ptr, i1 } @llvm.type.checked.load.relative(ptr %table, i32 4, metadata !"relative")
  %is = extractvalue { ptr, i1 } %pair, 1
  br i1 %is, label %good, label %bad
good:
  %entry = extractvalue { ptr, i1 } %pair, 0
  %result = call i32 %entry(i32 10)
  ret i32 %result
bad:
  ret i32 -1
}
