; Hints go, and questions get the answer that is always safe.
; passes: intrinsics

define i32 @dropped(i32 %x, ptr %p) {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  %positive = icmp sgt i32 %x, 0
  call void @llvm.assume(i1 %positive)
  call void @llvm.prefetch.p0(ptr %p, i32 0, i32 3, i32 1)
  %fixed = call ptr @llvm.invariant.start.p0(i64 4, ptr %p)
  call void @llvm.invariant.end.p0(ptr %fixed, i64 4, ptr %p)
  %likely = call i32 @llvm.expect.i32(i32 %x, i32 1)
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret i32 %likely
}

define void @questions(i32 %x, ptr %p) {
  %buffer = alloca [10 x i8]
  %inside = getelementptr i8, ptr %buffer, i64 4
  %before = getelementptr i8, ptr %buffer, i64 -1
  %yes = call i1 @llvm.is.constant.i32(i32 3)
  %no = call i1 @llvm.is.constant.i32(i32 %x)
  %six = call i64 @llvm.objectsize.i64.p0(ptr %inside, i1 false, i1 true, i1 false)
  %none = call i64 @llvm.objectsize.i64.p0(ptr %before, i1 false, i1 true, i1 false)
  %at.most = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  %at.least = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 true, i1 true, i1 false)
  call void @use(i1 %yes, i1 %no, i64 %six, i64 %none, i64 %at.most, i64 %at.least)
  ret void
}

define ptr @addresses(ptr %table, i32 %offset) {
  %entry = call ptr @llvm.load.relative.i32(ptr %table, i32 %offset)
  %aligned = call ptr @llvm.ptrmask.p0.i64(ptr %entry, i64 -16)
  call void @llvm.memcpy.inline.p0.p0.i64(ptr %aligned, ptr %table, i64 24, i1 true)
  ret ptr %aligned
}

declare void @use(i1, i1, i64, i64, i64, i64)

; ---- expected on x86_64
;
; define i32 @dropped(i32 %0, ptr %1) {
; entry:
;   %2 = alloca [4 x i8], align 4
;   %3 = icmp sgt i32 %0, 0
;   ret i32 %0
; }
;
; define void @questions(i32 %0, ptr %1) {
; entry:
;   %2 = alloca [10 x i8], align 1
;   %3 = getelementptr i8, ptr %2, i64 4
;   %4 = getelementptr i8, ptr %2, i64 -1
;   call void @use(i1 true, i1 false, i64 6, i64 0, i64 -1, i64 0)
;   ret void
; }
;
; define ptr @addresses(ptr %0, i32 %1) {
; entry:
;   %2 = getelementptr i8, ptr %0, i32 %1
;   %3 = load i32, ptr %2, align 4
;   %4 = getelementptr i8, ptr %0, i32 %3
;   %5 = ptrtoint ptr %4 to i64
;   %6 = and i64 %5, -16
;   %7 = inttoptr i64 %6 to ptr
;   call void @llvm.memcpy(ptr %7, ptr %0, i64 24, i1 true)
;   ret ptr %7
; }
