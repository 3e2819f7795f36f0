; Each function's settings keep their meaning. A caller that is not listed below is unchanged.
; passes: inline

declare double @llvm.fmuladd.f64(double, double, double)
declare ptr @llvm.returnaddress(i32)
declare void @wide(<8 x float>)
declare i64 @strlen(ptr)
declare void @use(ptr)

define double @fused(double %x) "target-features"="+fma" {
  %r = call double @llvm.fmuladd.f64(double %x, double %x, double %x)
  ret double %r
}

define double @rounds_twice(double %x) {
  %r = call double @fused(double %x)
  ret double %r
}

define double @rounds_once_too(double %x) "target-features"="+avx2,+fma" {
  %r = call double @fused(double %x)
  ret double %r
}

define void @passes_in_ymm() "target-features"="+avx" {
  call void @wide(<8 x float> zeroinitializer)
  ret void
}

define void @has_no_ymm() {
  call void @passes_in_ymm()
  ret void
}

define double @loose(double %x) {
  %r = fadd fast double %x, %x
  ret double %r
}

define double @exact(double %x) {
  %y = call double @loose(double %x)
  %r = fmul double %y, %x
  ret double %r
}

define double @strict(double %x) strictfp {
  %r = call double @loose(double %x) strictfp
  ret double %r
}

define double @unoptimised(double %x) noinline optnone {
  %r = call double @loose(double %x)
  ret double %r
}

define double @asks_for_a_call(double %x) {
  %r = call double @loose(double %x) noinline
  ret double %r
}

define i64 @freestanding(ptr %text) "no-builtins" {
  %r = call i64 @strlen(ptr %text)
  ret i64 %r
}

define i64 @hosted(ptr %text) {
  %r = call i64 @freestanding(ptr %text)
  ret i64 %r
}

define ptr @whence() {
  %r = call ptr @llvm.returnaddress(i32 0)
  ret ptr %r
}

define ptr @keeps_the_frame() {
  %r = call ptr @whence()
  ret ptr %r
}

define void @large_frame() {
  %buffer = alloca [4096 x i8]
  call void @use(ptr %buffer)
  ret void
}

define void @keeps_its_frame_small() {
  call void @large_frame()
  ret void
}

define void @twice(ptr %p) {
  call void @use(ptr %p)
  tail call void @use(ptr %p)
  ret void
}

define void @smallest(ptr %p) minsize {
  call void @twice(ptr %p)
  ret void
}

define void @keeps_tail(ptr %p) {
  tail call void @twice(ptr %p)
  ret void
}

define void @loses_tail() {
  %local = alloca i32
  call void @twice(ptr %local)
  ret void
}

; ---- expected on x86_64
;
; define double @rounds_once_too(double %0) "target-features"="+avx2,+fma" {
; entry:
;   %1 = call double @llvm.fmuladd(double %0, double %0, double %0)
;   ret double %1
; }
;
; define double @exact(double %0) {
; entry:
;   %1 = fadd fast double %0, %0
;   %2 = fmul double %1, %0
;   ret double %2
; }
;
; define i64 @hosted(ptr %0) {
; entry:
;   %1 = call i64 @strlen(ptr %0) nobuiltin
;   ret i64 %1
; }
;
; define void @keeps_tail(ptr %0) {
; entry:
;   call void @use(ptr %0)
;   tail call void @use(ptr %0)
;   ret void
; }
;
; define void @loses_tail() {
; entry:
;   %0 = alloca [4 x i8], align 4
;   call void @use(ptr %0)
;   call void @use(ptr %0)
;   ret void
; }
