; Poison in some bytes of a local leaves the bytes beside them alone.

@big = global i24 -1
@copy = global i64 -1

define i32 @main() {
  %slot = alloca i64
  store double 0.0, ptr %slot
  %big = load volatile i24, ptr @big
  %poison = add nuw i24 %big, 1
  store i24 %poison, ptr %slot
  call void @llvm.memcpy.p0.p0.i64(ptr @copy, ptr %slot, i64 8, i1 false)
  %byte = load volatile i8, ptr getelementptr (i8, ptr @copy, i64 3)
  %status = zext i8 %byte to i32
  ret i32 %status
}
