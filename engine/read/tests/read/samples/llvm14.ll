; What LLVM 14 writes and LLVM 22 no longer does: typed pointers, most constant expressions, older intrinsics.
target triple = "aarch64-unknown-linux-gnu"

%node = type { %node*, [2 x i32] }

@head = global %node { %node* @head, [2 x i32] [i32 1, i32 2] }
@optional = extern_weak global i32
@table = constant { [2 x i8*] } { [2 x i8*] [i8* null, i8* bitcast (%node* @head to i8*)] }
@field = global i32* getelementptr inbounds (%node, %node* @head, i64 0, i32 1, i64 1)
@beyond = global %node* getelementptr (%node, %node* @head, i64 3)
@ranged = global i8** getelementptr inbounds ({ [2 x i8*] }, { [2 x i8*] }* @table, i32 0, inrange i32 0, i32 1)

declare void @unprototyped(...) noreturn
declare void @llvm.lifetime.start.p0i8(i64, i8*)
declare i32 @llvm.flt.rounds()
declare <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>*, i32, <2 x i1>, <2 x i32>)
declare void @llvm.masked.store.v2i32.p0v2i32(<2 x i32>, <2 x i32>*, i32, <2 x i1>)
declare <2 x i32> @llvm.experimental.vector.reverse.v2i32(<2 x i32>)

define void @expressions(i64* %integer, double* %float, <2 x i32>* %vector, i32* %lane) {
  store i64 select (i1 icmp eq (i32* @optional, i32* null), i64 1, i64 2), i64* %integer, align 8
  store i64 lshr exact (i64 mul nuw (i64 ptrtoint (i32* @optional to i64), i64 3), i64 2), i64* %integer, align 8
  store double fneg (double sitofp (i64 ptrtoint (i32* @optional to i64) to double)), double* %float
  store i32 extractelement (<2 x i32> <i32 1, i32 2>, i64 ptrtoint (i32* @optional to i64)), i32* %lane
  store <2 x i32> insertelement (<2 x i32> <i32 1, i32 2>, i32 3, i64 ptrtoint (i32* @optional to i64)),
      <2 x i32>* %vector
  ret void
}

define i32 @intrinsics(<2 x i1> %mask) {
  %slot = alloca <2 x i32>
  %bytes = bitcast <2 x i32>* %slot to i8*
  call void @llvm.lifetime.start.p0i8(i64 8, i8* %bytes)
  %loaded = call <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>* %slot, i32 8, <2 x i1> %mask, <2 x i32> undef)
  %reversed = call <2 x i32> @llvm.experimental.vector.reverse.v2i32(<2 x i32> %loaded)
  call void @llvm.masked.store.v2i32.p0v2i32(<2 x i32> %reversed, <2 x i32>* %slot, i32 8, <2 x i1> %mask)
  %mode = call i32 @llvm.flt.rounds()
  call void bitcast (void (...)* @unprototyped to void (i32)*)(i32 %mode)
  ret i32 %mode
}
