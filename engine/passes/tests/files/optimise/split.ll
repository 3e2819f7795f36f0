; Structs, unions and their copies leave memory.
; passes: tidy

@origin = constant { i32, i32, double } { i32 3, i32 4, double 0.5 }

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define i64 @pair_as_one_word(i32 %x, i32 %y) {
  %pair = alloca { i32, i32 }
  %second = getelementptr i8, ptr %pair, i64 4
  store i32 %x, ptr %pair
  store i32 %y, ptr %second
  %both = load i64, ptr %pair
  ret i64 %both
}

define i32 @low_half_of_union(double %x) {
  %union = alloca double
  store double %x, ptr %union
  %low = load i32, ptr %union
  ret i32 %low
}

; The tag and its padding travel as one word.
define void @copy_with_new_tag(ptr %to, ptr %from) {
  %first = alloca { i8, ptr }
  %second = alloca { i8, ptr }
  call void @llvm.memcpy.p0.p0.i64(ptr %first, ptr %from, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 16, i1 false)
  store i8 5, ptr %second
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %second, i64 16, i1 false)
  ret void
}

define i32 @field_of_constant() {
  %copy = alloca { i32, i32, double }
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @origin, i64 16, i1 false)
  %at = getelementptr i8, ptr %copy, i64 4
  %y = load i32, ptr %at
  ret i32 %y
}

; Only the field leaves memory.
define i16 @large_buffer(ptr %out) {
  %buffer = alloca [200 x i8]
  call void @llvm.memset.p0.i64(ptr %buffer, i8 1, i64 200, i1 false)
  %field = load i16, ptr %buffer
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %buffer, i64 200, i1 false)
  ret i16 %field
}

; A byte that is only ever read as a flag must still be copied whole.
define void @flag_in_union(ptr %to, ptr %from, ptr %flag) {
  %union = alloca [3 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %union, ptr %from, i64 3, i1 false)
  %bit = load i1, ptr %union
  store i1 %bit, ptr %flag
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %union, i64 3, i1 false)
  ret void
}

define i32 @larger_of_two_locals(i32 %x, i32 %y) {
  %a = alloca i32
  %b = alloca i32
  store i32 %x, ptr %a
  store i32 %y, ptr %b
  %less = icmp slt i32 %x, %y
  %larger = select i1 %less, ptr %b, ptr %a
  %value = load i32, ptr %larger
  ret i32 %value
}

define i32 @indexed_stays(i64 %index) {
  %array = alloca [2 x i32]
  store i64 8589934593, ptr %array
  %at = getelementptr i32, ptr %array, i64 %index
  %value = load i32, ptr %at
  ret i32 %value
}

define i32 @main() {
  %out = alloca [200 x i8]
  %pair = call i64 @pair_as_one_word(i32 1, i32 2)
  %shifted = lshr i64 %pair, 29
  %a = trunc i64 %shifted to i32
  %b = call i32 @low_half_of_union(double 0x4000000000000009)
  call void @copy_with_new_tag(ptr %out, ptr @origin)
  %c = load i32, ptr %out
  %d = call i32 @field_of_constant()
  %field = call i16 @large_buffer(ptr %out)
  %e = zext i16 %field to i32
  %f = call i32 @larger_of_two_locals(i32 -4, i32 11)
  %g = call i32 @indexed_stays(i64 1)
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %ef = add i32 %e, %f
  %abcd = add i32 %ab, %cd
  %efg = add i32 %ef, %g
  %all = add i32 %abcd, %efg
  ret i32 %all
}

; ---- expected on x86_64
;
; define i64 @pair_as_one_word(i32 %0, i32 %1) {
; entry:
;   %2 = zext i32 %0 to i64
;   %3 = zext i32 %1 to i64
;   %4 = shl i64 %3, 32
;   %5 = or i64 %2, %4
;   ret i64 %5
; }
;
; define i32 @low_half_of_union(double %0) {
; entry:
;   %1 = bitcast double %0 to i64
;   %2 = trunc i64 %1 to i32
;   ret i32 %2
; }
;
; define void @copy_with_new_tag(ptr %0, ptr %1) {
; entry:
;   %2 = load i64, ptr %1, align 1
;   %3 = getelementptr i8, ptr %1, i64 8
;   %4 = load i64, ptr %3, align 1
;   %5 = and i64 %2, -256
;   %6 = or i64 %5, 5
;   store i64 %6, ptr %0, align 1
;   %7 = getelementptr i8, ptr %0, i64 8
;   store i64 %4, ptr %7, align 1
;   ret void
; }
;
; define i32 @field_of_constant() {
; entry:
;   ret i32 4
; }
;
; define i16 @large_buffer(ptr %0) {
; entry:
;   %1 = alloca [198 x i8], align 1
;   call void @llvm.memset(ptr %1, i8 1, i64 198, i1 false)
;   store i16 257, ptr %0, align 1
;   %2 = getelementptr i8, ptr %0, i64 2
;   call void @llvm.memcpy(ptr %2, ptr %1, i64 198, i1 false)
;   ret i16 257
; }
;
; define void @flag_in_union(ptr %0, ptr %1, ptr %2) {
; entry:
;   %3 = load i8, ptr %1, align 1
;   %4 = getelementptr i8, ptr %1, i64 1
;   %5 = load i8, ptr %4, align 1
;   %6 = getelementptr i8, ptr %1, i64 2
;   %7 = load i8, ptr %6, align 1
;   %8 = trunc i8 %3 to i1
;   store i1 %8, ptr %2, align 1
;   store i8 %3, ptr %0, align 1
;   %9 = getelementptr i8, ptr %0, i64 1
;   store i8 %5, ptr %9, align 1
;   %10 = getelementptr i8, ptr %0, i64 2
;   store i8 %7, ptr %10, align 1
;   ret void
; }
;
; define i32 @larger_of_two_locals(i32 %0, i32 %1) {
; entry:
;   %2 = icmp slt i32 %0, %1
;   %3 = select i1 %2, i32 %1, i32 %0
;   ret i32 %3
; }
