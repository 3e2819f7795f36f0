; Runs every case on every pair of operands, and prints a hash of what each one stored.
; With an argument, the number of a case, it prints the bytes of each of that case's results instead.

%Case = type { ptr, i32, i1 } ; The function, how many bytes to look at, and whether to vary the rounding mode.

@out = internal global [256 x i8] zeroinitializer, align 16
@summary = private constant [12 x i8] c"%d %016llx\0A\00"
@pair = private constant [11 x i8] c"\0A%2d %2d: \00"
@byte = private constant [5 x i8] c"%02x\00"

define i32 @main(i32 %argc, ptr %argv) {
entry:
  %is.single = icmp sgt i32 %argc, 1
  br i1 %is.single, label %single, label %all

single:
  %argv.1 = getelementptr ptr, ptr %argv, i64 1
  %argument = load ptr, ptr %argv.1
  %chosen = call i32 @atoi(ptr %argument)
  call i64 @run(i32 %chosen, i1 true)
  ret i32 0

all:
  %number = phi i32 [ 0, %entry ], [ %next, %all ]
  %hash = call i64 @run(i32 %number, i1 false)
  call i32 (ptr, ...) @printf(ptr @summary, i32 %number, i64 %hash)
  %next = add i32 %number, 1
  %count = load i32, ptr @count
  %more = icmp ult i32 %next, %count
  br i1 %more, label %all, label %done

done:
  ret i32 0
}

define internal i64 @run(i32 %number, i1 %verbose) {
entry:
  %function.at = getelementptr %Case, ptr @cases, i32 %number, i32 0
  %size.at = getelementptr %Case, ptr @cases, i32 %number, i32 1
  %varies.at = getelementptr %Case, ptr @cases, i32 %number, i32 2
  %function = load ptr, ptr %function.at
  %size = load i32, ptr %size.at
  %varies = load i1, ptr %varies.at
  br label %pair

pair:
  %n = phi i32 [ 0, %entry ], [ %n.next, %pair.end ]
  %hash.before = phi i64 [ 0, %entry ], [ %hash.next, %pair.end ]
  %i = lshr i32 %n, 5
  %j = and i32 %n, 31
  %scrambled = mul i32 %n, -1640531535
  %k = lshr i32 %scrambled, 27
  %any.mode = and i32 %k, 3
  %mode = select i1 %varies, i32 %any.mode, i32 1
  call void @llvm.memset.p0.i32(ptr @out, i8 -91, i32 %size, i1 false)
  call void @llvm.set.rounding(i32 %mode)
  call void %function(i32 %i, i32 %j, i32 %k)
  %mode.after = call i32 @llvm.get.rounding()
  call void @llvm.set.rounding(i32 1)
  %mode.wide = zext i32 %mode.after to i64
  %hash.first = add i64 %hash.before, %mode.wide
  call void @show(i1 %verbose, ptr @pair, i32 %i, i32 %j)
  br label %byte

byte:
  %left = phi i32 [ %size, %pair ], [ %index, %byte ]
  %hash = phi i64 [ %hash.first, %pair ], [ %hash.next, %byte ]
  %index = sub i32 %left, 1
  %address = getelementptr i8, ptr @out, i32 %index
  %stored = load i8, ptr %address
  %stored.int = zext i8 %stored to i32
  call void @show(i1 %verbose, ptr @byte, i32 %stored.int, i32 0)
  %stored.wide = zext i8 %stored to i64
  %mixed = xor i64 %hash, %stored.wide
  %hash.next = mul i64 %mixed, 1099511628211
  %more.bytes = icmp ne i32 %index, 0
  br i1 %more.bytes, label %byte, label %pair.end

pair.end:
  %n.next = add i32 %n, 1
  %more.pairs = icmp ult i32 %n.next, 1024
  br i1 %more.pairs, label %pair, label %done

done:
  ret i64 %hash.next
}

define internal void @show(i1 %verbose, ptr %format, i32 %a, i32 %b) {
entry:
  br i1 %verbose, label %print, label %done

print:
  call i32 (ptr, ...) @printf(ptr %format, i32 %a, i32 %b)
  br label %done

done:
  ret void
}

; LLVM calls this, and libgcc 12 lacks it.
define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %kept = lshr i32 %bits, 16
  %is.odd = and i32 %kept, 1
  %half.step = add i32 %is.odd, 32767
  %raised = add i32 %bits, %half.step
  %rounded = lshr i32 %raised, 16
  %is.nan = fcmp uno float %x, %x
  %either = select i1 %is.nan, i32 %kept, i32 %rounded
  %short = trunc i32 %either to i16
  %result = bitcast i16 %short to bfloat
  ret bfloat %result
}

declare i32 @atoi(ptr)
declare i32 @printf(ptr, ...)
declare i32 @llvm.get.rounding()
declare void @llvm.set.rounding(i32)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
