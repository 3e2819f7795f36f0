; The functions of libc that give their caller a block from `malloc`, for a program that has its own.

declare ptr @malloc(i64)
declare ptr @realloc(ptr, i64)
declare ptr @__errno_location()
declare i64 @strnlen(ptr, i64)
declare i64 @wcslen(ptr)
declare ptr @memcpy(ptr, ptr, i64)
declare i32 @vsnprintf(ptr, i64, ptr, ptr)
declare i32 @getc_unlocked(ptr)
declare void @flockfile(ptr)
declare void @funlockfile(ptr)
declare ptr @__realpath_chk(ptr, ptr, i64)
declare ptr @__getcwd_chk(ptr, i64, i64)
declare void @llvm.va_start(ptr)
declare void @llvm.va_copy(ptr, ptr)
declare { i64, i1 } @llvm.umul.with.overflow.i64(i64, i64)

@__strdup = weak alias ptr (ptr), ptr @strdup
@__strndup = weak alias ptr (ptr, i64), ptr @strndup
@__getdelim = weak alias i64 (ptr, ptr, i32, ptr), ptr @getdelim

; Copies `len` bytes to the start of a new block of `size`, whose last byte is zero unless they fill it.
define private ptr @copy(ptr %from, i64 %len, i64 %size) {
  %block = call ptr @malloc(i64 %size)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %done, label %fill
fill:
  %end = getelementptr i8, ptr %block, i64 %size
  %last = getelementptr i8, ptr %end, i64 -1
  store i8 0, ptr %last
  call ptr @memcpy(ptr %block, ptr %from, i64 %len)
  br label %done
done:
  ret ptr %block
}

define private ptr @copy_text(ptr %text, i64 %most) {
  %is_null = icmp eq ptr %text, null
  br i1 %is_null, label %none, label %some
none:
  ret ptr null
some:
  %len = call i64 @strnlen(ptr %text, i64 %most)
  %size = add i64 %len, 1
  %block = call ptr @copy(ptr %text, i64 %len, i64 %size)
  ret ptr %block
}

define weak ptr @strdup(ptr %text) {
  %block = call ptr @copy_text(ptr %text, i64 -1)
  ret ptr %block
}

define weak ptr @strndup(ptr %text, i64 %most) {
  %block = call ptr @copy_text(ptr %text, i64 %most)
  ret ptr %block
}

define weak ptr @wcsdup(ptr %text) {
  %len = call i64 @wcslen(ptr %text)
  %count = add i64 %len, 1
  %size = shl i64 %count, 2
  %block = call ptr @copy(ptr %text, i64 %size, i64 %size)
  ret ptr %block
}

define weak ptr @reallocarray(ptr %old, i64 %count, i64 %each) {
  %product = call { i64, i1 } @llvm.umul.with.overflow.i64(i64 %count, i64 %each)
  %overflows = extractvalue { i64, i1 } %product, 1
  br i1 %overflows, label %too_large, label %fits
too_large:
  %errno = call ptr @__errno_location()
  store i32 12, ptr %errno ; ENOMEM
  ret ptr null
fits:
  %size = extractvalue { i64, i1 } %product, 0
  %block = call ptr @realloc(ptr %old, i64 %size)
  ret ptr %block
}

; On both targets a `va_list` has at most 32 bytes, and is passed by its address.
define private i32 @format(ptr %result, ptr %format, ptr %arguments) {
  %again = alloca [4 x i64]
  call void @llvm.va_copy(ptr %again, ptr %arguments)
  %len = call i32 @vsnprintf(ptr null, i64 0, ptr %format, ptr %again)
  %is_bad = icmp slt i32 %len, 0
  br i1 %is_bad, label %failed, label %allocate
allocate:
  %wide = zext i32 %len to i64
  %size = add i64 %wide, 1
  %block = call ptr @malloc(i64 %size)
  %is_null = icmp eq ptr %block, null
  br i1 %is_null, label %failed, label %fill
fill:
  store ptr %block, ptr %result
  %written = call i32 @vsnprintf(ptr %block, i64 %size, ptr %format, ptr %arguments)
  ret i32 %written
failed:
  ret i32 -1
}

define weak i32 @vasprintf(ptr %result, ptr %format, ptr %arguments) {
  %len = call i32 @format(ptr %result, ptr %format, ptr %arguments)
  ret i32 %len
}

define weak i32 @__vasprintf_chk(ptr %result, i32 %flag, ptr %format, ptr %arguments) {
  %len = call i32 @format(ptr %result, ptr %format, ptr %arguments)
  ret i32 %len
}

define weak i32 @asprintf(ptr %result, ptr %format, ...) {
  %arguments = alloca [4 x i64]
  call void @llvm.va_start(ptr %arguments)
  %len = call i32 @format(ptr %result, ptr %format, ptr %arguments)
  ret i32 %len
}

define weak i32 @__asprintf_chk(ptr %result, i32 %flag, ptr %format, ...) {
  %arguments = alloca [4 x i64]
  call void @llvm.va_start(ptr %arguments)
  %len = call i32 @format(ptr %result, ptr %format, ptr %arguments)
  ret i32 %len
}

; Makes sure that a line's buffer has room for `len` bytes and two more, and gives it.
define private ptr @make_room(ptr %line, ptr %capacity, i64 %len) {
  %old = load ptr, ptr %line
  %stated = load i64, ptr %capacity
  %is_null = icmp eq ptr %old, null
  %has = select i1 %is_null, i64 0, i64 %stated
  %needs = add i64 %len, 2
  %fits = icmp ule i64 %needs, %has
  br i1 %fits, label %keep, label %grow
keep:
  ret ptr %old
grow:
  %is_first = icmp eq i64 %has, 0
  %twice = shl i64 %has, 1
  %size = select i1 %is_first, i64 120, i64 %twice
  br i1 %is_null, label %allocate, label %reallocate
allocate:
  %first = call ptr @malloc(i64 %size)
  br label %grown
reallocate:
  %moved = call ptr @realloc(ptr %old, i64 %size)
  br label %grown
grown:
  %new = phi ptr [ %first, %allocate ], [ %moved, %reallocate ]
  %failed = icmp eq ptr %new, null
  br i1 %failed, label %done, label %note
note:
  store ptr %new, ptr %line
  store i64 %size, ptr %capacity
  br label %done
done:
  ret ptr %new
}

define weak i64 @getdelim(ptr %line, ptr %capacity, i32 %delimiter, ptr %file) {
start:
  call void @flockfile(ptr %file)
  %last = and i32 %delimiter, 255
  br label %next
next:
  %len = phi i64 [ 0, %start ], [ %longer, %append ]
  %buffer = call ptr @make_room(ptr %line, ptr %capacity, i64 %len)
  %failed = icmp eq ptr %buffer, null
  br i1 %failed, label %done, label %read
read:
  %char = call i32 @getc_unlocked(ptr %file)
  %has_ended = icmp slt i32 %char, 0
  br i1 %has_ended, label %done, label %append
append:
  %place = getelementptr i8, ptr %buffer, i64 %len
  ; The character, and a zero after it.
  %pair = trunc i32 %char to i16
  store i16 %pair, ptr %place, align 1
  %longer = add i64 %len, 1
  %is_last = icmp eq i32 %char, %last
  br i1 %is_last, label %done, label %next
done:
  %count = phi i64 [ 0, %next ], [ %len, %read ], [ %longer, %append ]
  call void @funlockfile(ptr %file)
  %is_empty = icmp eq i64 %count, 0
  %result = select i1 %is_empty, i64 -1, i64 %count
  ret i64 %result
}

define weak i64 @getline(ptr %line, ptr %capacity, ptr %file) {
  %len = call i64 @getdelim(ptr %line, ptr %capacity, i32 10, ptr %file)
  ret i64 %len
}

define weak ptr @canonicalize_file_name(ptr %path) {
  %buffer = alloca [4096 x i8]
  %found = call ptr @__realpath_chk(ptr %path, ptr %buffer, i64 4096)
  %block = call ptr @copy_text(ptr %found, i64 -1)
  ret ptr %block
}

define weak ptr @realpath(ptr %path, ptr %buffer) {
  %allocates = icmp eq ptr %buffer, null
  br i1 %allocates, label %allocate, label %given
allocate:
  %block = call ptr @canonicalize_file_name(ptr %path)
  ret ptr %block
given:
  %found = call ptr @__realpath_chk(ptr %path, ptr %buffer, i64 4096)
  ret ptr %found
}

define weak ptr @getcwd(ptr %buffer, i64 %size) {
  %own = alloca [4096 x i8]
  %allocates = icmp eq ptr %buffer, null
  br i1 %allocates, label %look, label %given
given:
  %filled = call ptr @__getcwd_chk(ptr %buffer, i64 %size, i64 %size)
  ret ptr %filled
look:
  %less = sub i64 %size, 1
  %is_small = icmp ult i64 %less, 4096
  %most = select i1 %is_small, i64 %size, i64 4096
  %found = call ptr @__getcwd_chk(ptr %own, i64 %most, i64 %most)
  %failed = icmp eq ptr %found, null
  br i1 %failed, label %none, label %allocate
none:
  ret ptr null
allocate:
  %len = call i64 @strnlen(ptr %found, i64 4096)
  %needs = add i64 %len, 1
  %is_free = icmp eq i64 %size, 0
  %wanted = select i1 %is_free, i64 %needs, i64 %size
  %block = call ptr @copy(ptr %found, i64 %needs, i64 %wanted)
  ret ptr %block
}

define weak ptr @get_current_dir_name() {
  %block = call ptr @getcwd(ptr null, i64 0)
  ret ptr %block
}
