; What LLVM's x86-64 back end makes of atomic operations, which Numba prints. Zig's triple has versions in it.
; only: x86_64
; prints: 0 1 1 0 1
; prints: 0 8 8 0 1 0
; prints: fffffff5

target triple = "x86_64-unknown-linux5.10.0-gnu2.31.0"

@word = global i32 2
@five = private constant [26 x i8] c"%hhd %hhd %hhd %hhd %hhd\0A\00"
@six = private constant [25 x i8] c"%d %d %d %hhd %hhd %hhd\0A\00"
@one = private constant [4 x i8] c"%x\0A\00"

declare i32 @printf(ptr, ...)

define i32 @main() {
  %a = call i8 @llvm.x86.atomic.sub.cc.i32(ptr @word, i32 1, i32 4)
  %b = call i8 @llvm.x86.atomic.add.cc.i32(ptr @word, i32 -1, i32 4)
  %c = call i8 @llvm.x86.atomic.or.cc.i32(ptr @word, i32 -16, i32 8)
  %d = call i8 @llvm.x86.atomic.xor.cc.i32(ptr @word, i32 3, i32 9)
  %e = call i8 @llvm.x86.atomic.and.cc.i32(ptr @word, i32 -3, i32 5)
  call i32 (ptr, ...) @printf(ptr @five, i8 %a, i8 %b, i8 %c, i8 %d, i8 %e)
  %f = call i32 @llvm.x86.atomic.btc.i32(ptr @word, i8 3)
  %g = call i32 @llvm.x86.atomic.bts.i32(ptr @word, i8 3)
  %h = call i32 @llvm.x86.atomic.btr.i32(ptr @word, i8 3)
  %i = call i8 @llvm.x86.atomic.bts.rm.i32(ptr @word, i32 2)
  %j = call i8 @llvm.x86.atomic.btr.rm.i32(ptr @word, i32 0)
  %k = call i8 @llvm.x86.atomic.btc.rm.i32(ptr @word, i32 0)
  call i32 (ptr, ...) @printf(ptr @six, i32 %f, i32 %g, i32 %h, i8 %i, i8 %j, i8 %k)
  %last = load i32, ptr @word
  call i32 (ptr, ...) @printf(ptr @one, i32 %last)
  ret i32 0
}
