; Peepholes.
; passes: combine dead-code

@greeting = constant [6 x i8] c"hello\00"
@methods = constant [2 x ptr] [ptr null, ptr @negated_flag]
@variable = global i32 1
@optional = extern_weak global i32

declare i64 @strlen(ptr)
declare i32 @memcmp(ptr, ptr, i64)
declare i8 @llvm.ucmp.i8.i32(i32, i32)

define i1 @negated_flag(i32 %x) {
  %is_small = icmp slt i32 %x, 10
  %byte = zext i1 %is_small to i8
  %int = zext i8 %byte to i32
  %not = icmp eq i32 %int, 0
  ret i1 %not
}

define i32 @high_half_again(i32 %low, i32 %high) {
  %a = zext i32 %low to i64
  %b = zext i32 %high to i64
  %moved = shl i64 %b, 32
  %pair = or i64 %a, %moved
  %back = lshr i64 %pair, 32
  %half = trunc i64 %back to i32
  ret i32 %half
}

define ptr @addresses(ptr %base) {
  %number = ptrtoint ptr %base to i64
  %same = inttoptr i64 %number to ptr
  %field = getelementptr i8, ptr %same, i64 8
  %inner = getelementptr i8, ptr %field, i64 4
  ret ptr %inner
}

define i64 @elements_between(i64 %bytes) {
  %count = sdiv exact i64 %bytes, 24
  ret i64 %count
}

define i1 @ordering_is_less(i32 %a, i32 %b) {
  %order = call i8 @llvm.ucmp.i8.i32(i32 %a, i32 %b)
  %less = icmp slt i8 %order, 0
  ret i1 %less
}

define i1 @virtual_call() {
  %method = load ptr, ptr getelementptr (ptr, ptr @methods, i64 1)
  %argument = load i32, ptr @variable
  %result = call i1 %method(i32 %argument)
  ret i1 %result
}

define i1 @only_a_weak_symbol_can_be_null() {
  %strong = icmp ne ptr @variable, null
  %weak = icmp ne ptr @optional, null
  %both = and i1 %strong, %weak
  ret i1 %both
}

define i64 @length() {
  %known = call i64 @strlen(ptr @greeting)
  %asked = call i64 @strlen(ptr @greeting) nobuiltin
  %sum = add i64 %asked, %known
  ret i64 %sum
}

define i64 @freestanding() "no-builtins" {
  %length = call i64 @strlen(ptr @greeting)
  ret i64 %length
}

define i1 @starts_with_hell(ptr %text) {
  %order = call i32 @memcmp(ptr %text, ptr @greeting, i64 4)
  %equal = icmp eq i32 %order, 0
  ret i1 %equal
}

define i32 @main() {
  %count = call i64 @elements_between(i64 -240)
  %length = call i64 @length()
  %starts = call i1 @starts_with_hell(ptr @greeting)
  %product = mul i64 %count, %length
  %chosen = select i1 %starts, i64 %product, i64 0
  %status = trunc i64 %chosen to i32
  ret i32 %status
}

; ---- expected on x86_64
;
; define i1 @negated_flag(i32 %0) {
; entry:
;   %1 = icmp sge i32 %0, 10
;   ret i1 %1
; }
;
; define i32 @high_half_again(i32 %0, i32 %1) {
; entry:
;   ret i32 %1
; }
;
; define ptr @addresses(ptr %0) {
; entry:
;   %1 = getelementptr i8, ptr %0, i64 12
;   ret ptr %1
; }
;
; define i64 @elements_between(i64 %0) {
; entry:
;   %1 = ashr i64 %0, 3
;   %2 = mul i64 %1, -6148914691236517205
;   ret i64 %2
; }
;
; define i1 @ordering_is_less(i32 %0, i32 %1) {
; entry:
;   %2 = icmp ult i32 %0, %1
;   ret i1 %2
; }
;
; define i1 @virtual_call() {
; entry:
;   %0 = load i32, ptr @variable, align 4
;   %1 = call i1 @negated_flag(i32 %0)
;   ret i1 %1
; }
;
; define i1 @only_a_weak_symbol_can_be_null() {
; entry:
;   %0 = icmp ne ptr @optional, null
;   ret i1 %0
; }
;
; define i64 @length() {
; entry:
;   %0 = call i64 @strlen(ptr @greeting) nobuiltin
;   %1 = add i64 %0, 5
;   ret i64 %1
; }
;
; define i1 @starts_with_hell(ptr %0) {
; entry:
;   %1 = load i32, ptr %0, align 1
;   %2 = icmp eq i32 %1, 1819043176
;   ret i1 %2
; }
