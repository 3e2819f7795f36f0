; What every case is run by and may call.

@input = global [512 x i32] zeroinitializer, align 16
@shared = global [128 x i8] zeroinitializer, align 16
@other = global [128 x i8] zeroinitializer, align 16
@scratch = global [512 x i8] zeroinitializer, align 16
@hash = internal global i64 0
@format = private constant [14 x i8] c"%llu %016llx\0A\00"

declare i32 @printf(ptr, ...)
declare i32 @fflush(ptr)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare i32 @__gxx_personality_v0(...)
declare void @cases()

define void @mix(i64 %value) {
  %old = load i64, ptr @hash
  %mixed = xor i64 %old, %value
  %product = mul i64 %mixed, 6364136223846793005
  %turned = call i64 @llvm.fshl.i64(i64 %product, i64 %product, i64 29)
  %new = add i64 %turned, 1
  store i64 %new, ptr @hash
  ret void
}

define void @absorb(ptr %bytes, i64 %count) noinline {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %digest = phi i64 [ 0, %entry ], [ %sum, %loop ]
  %address = getelementptr i8, ptr %bytes, i64 %at
  %byte = load i8, ptr %address
  %word = zext i8 %byte to i64
  %product = mul i64 %digest, 1000003
  %sum = add i64 %product, %word
  %next = add i64 %at, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  call void @mix(i64 %sum)
  ret void
}

; Reads and writes through the pointer that is kept at %holder.
define void @poke(ptr %holder) {
  %kept = load ptr, ptr %holder
  %old = load i64, ptr %kept, align 1
  call void @mix(i64 %old)
  %new = add i64 %old, u0x0101010101010101
  store i64 %new, ptr %kept, align 1
  ret void
}

define void @throw(ptr %type, i64 %value) noreturn {
  %object = call ptr @__cxa_allocate_exception(i64 8)
  store i64 %value, ptr %object
  call void @__cxa_throw(ptr %object, ptr %type, ptr null)
  unreachable
}

; Random words, of which many are small numbers or floats of a moderate size.
define internal void @fill(i64 %seed) noinline {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %state = phi i64 [ %seed, %entry ], [ %stirred, %loop ]
  %product = mul i64 %state, 6364136223846793005
  %stirred = add i64 %product, 1442695040888963407
  %high = lshr i64 %stirred, 30
  %any = trunc i64 %high to i32
  %small = ashr i32 %any, 30
  %fraction = and i32 %any, -2080374785
  %moderate = or i32 %fraction, 1073741824
  %is_small = icmp slt i64 %stirred, -2305843009213693952
  %is_moderate = icmp sgt i64 %stirred, 4611686018427387904
  %plain = select i1 %is_small, i32 %small, i32 %any
  %word = select i1 %is_moderate, i32 %moderate, i32 %plain
  %address = getelementptr i32, ptr @input, i64 %at
  store i32 %word, ptr %address
  %next = add i64 %at, 1
  %done = icmp eq i64 %next, 512
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define void @run(ptr %case, i64 %seed) noinline personality ptr @__gxx_personality_v0 {
entry:
  store i64 0, ptr @hash
  br label %loop
loop:
  %round = phi i64 [ 0, %entry ], [ %next, %returned ]
  %high = shl i64 %round, 32
  %number = xor i64 %high, %seed
  call void @fill(i64 %number)
  call void @llvm.memcpy.p0.p0.i64(ptr @shared, ptr @input, i64 128, i1 false)
  call void @llvm.memset.p0.i64(ptr @other, i8 1, i64 128, i1 false)
  %is_odd = trunc i64 %round to i1
  %memory = select i1 %is_odd, ptr @shared, ptr @other
  invoke void %case(i64 %round, ptr %memory) to label %returned unwind label %thrown
thrown:
  %caught = landingpad { ptr, i32 } catch ptr null
  %exception = extractvalue { ptr, i32 } %caught, 0
  %object = call ptr @__cxa_begin_catch(ptr %exception)
  call void @absorb(ptr %object, i64 8)
  call void @__cxa_end_catch()
  br label %returned
returned:
  call void @absorb(ptr @shared, i64 128)
  call void @absorb(ptr @other, i64 128)
  %next = add i64 %round, 1
  %done = icmp eq i64 %next, 10
  br i1 %done, label %exit, label %loop
exit:
  %hash = load i64, ptr @hash
  call i32 (ptr, ...) @printf(ptr @format, i64 %seed, i64 %hash)
  call i32 @fflush(ptr null)
  ret void
}

define i32 @main() {
  call void @cases()
  ret i32 0
}
