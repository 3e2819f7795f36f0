; Frames, short copies, atomics and thread-locals.

@input = external global i8
@output = external global i8
@counter = external thread_local global i64

declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare ptr @llvm.threadlocal.address.p0(ptr)
declare i64 @peer.count()

define void @own.test.aligned.and.large.allocas() {
  %small = alloca i8
  %aligned = alloca [40 x i8], align 4096
  %large = alloca [1000000 x i8]
  %end = getelementptr i8, ptr %large, i64 999992
  %before = getelementptr i8, ptr %small, i64 -64
  %back = getelementptr i8, ptr %before, i64 64
  %number = load i64, ptr @input
  store volatile i64 %number, ptr %end
  store volatile i8 3, ptr %back
  store ptr %aligned, ptr %aligned
  %seen = load volatile i64, ptr %aligned
  %low = and i64 %seen, 4095
  %again = load volatile i64, ptr %end
  %three = load volatile i8, ptr %small
  %parts = insertvalue { i64, i64, i8 } poison, i64 %low, 0
  %more = insertvalue { i64, i64, i8 } %parts, i64 %again, 1
  %all = insertvalue { i64, i64, i8 } %more, i8 %three, 2
  store { i64, i64, i8 } %all, ptr @output
  ret void
}

define void @own.test.copies() {
  %byte = load i8, ptr @input
  call void @llvm.memmove.p0.p0.i64(ptr @output, ptr @input, i64 1000, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr getelementptr (i8, ptr @output, i64 1), ptr @output, i64 0, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr getelementptr (i8, ptr @output, i64 1), ptr @output, i64 3, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr getelementptr (i8, ptr @output, i64 9), ptr @output, i64 15, i1 true)
  call void @llvm.memmove.p0.p0.i64(ptr @output, ptr getelementptr (i8, ptr @output, i64 5), i64 115, i1 false)
  call void @llvm.memset.p0.i64(ptr getelementptr (i8, ptr @output, i64 200), i8 -3, i64 7, i1 false)
  call void @llvm.memset.p0.i64(ptr getelementptr (i8, ptr @output, i64 300), i8 1, i64 50, i1 false)
  call void @llvm.memset.p0.i64(ptr getelementptr (i8, ptr @output, i64 400), i8 %byte, i64 9, i1 false)
  ret void
}

define void @own.test.boundary.constants() {
  store i100 -5, ptr @output
  store <3 x i16> <i16 1, i16 -2, i16 3>, ptr getelementptr (i8, ptr @output, i64 16)
  store fp128 0xL00000000000000014000800000000000, ptr getelementptr (i8, ptr @output, i64 32)
  store { [2 x i16], half, {}, i128 } { [2 x i16] [i16 4, i16 5], half 1.5, {} {}, i128 -2 }, ptr getelementptr (i8, ptr @output, i64 48)
  ret void
}

define void @own.test.atomics() {
  %wide = load atomic i64, ptr @input acquire, align 8
  store atomic i64 %wide, ptr @output seq_cst, align 8
  ; The upper half of the register that holds this is not zero.
  %expected = trunc i64 %wide to i32
  %pair = cmpxchg ptr @output, i32 %expected, i32 77 seq_cst seq_cst
  %exchanged = extractvalue { i32, i1 } %pair, 1
  store i1 %exchanged, ptr getelementptr (i8, ptr @output, i64 8)
  %byte = trunc i64 %wide to i8
  %a = atomicrmw max ptr getelementptr (i8, ptr @output, i64 5), i8 %byte monotonic
  %b = atomicrmw umin ptr getelementptr (i8, ptr @output, i64 6), i8 %byte acq_rel
  %c = atomicrmw nand ptr @output, i32 %expected seq_cst
  fence seq_cst
  store atomic i8 %a, ptr getelementptr (i8, ptr @output, i64 9) release, align 1
  store atomic i32 %c, ptr getelementptr (i8, ptr @output, i64 12) monotonic, align 4
  ret void
}

define i64 @own.count() {
  %address = call ptr @llvm.threadlocal.address.p0(ptr @counter)
  %count = load i64, ptr %address
  ret i64 %count
}

define void @own.test.thread.local() {
  %number = load i64, ptr @input
  store i64 %number, ptr @counter
  %count = call i64 @peer.count()
  store i64 %count, ptr @output
  ret void
}
