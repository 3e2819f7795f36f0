; `llvm.memcpy.inline` and `llvm.memset.inline`, which must not call the C library: it may be built from them.
; The accesses are volatile, so that no optimiser turns these loops back into such calls.

define void @__hotlink_inline_copy(ptr %to, ptr %from, i64 %size) nounwind {
entry:
  br label %next

next:
  %done = phi i64 [ 0, %entry ], [ %after.block, %block ], [ %after.byte, %byte ]
  %source = getelementptr i8, ptr %from, i64 %done
  %target = getelementptr i8, ptr %to, i64 %done
  %left = sub i64 %size, %done
  %has.block = icmp uge i64 %left, 16
  br i1 %has.block, label %block, label %tail

block:
  %bytes = load volatile <16 x i8>, ptr %source, align 1
  store volatile <16 x i8> %bytes, ptr %target, align 1
  %after.block = add i64 %done, 16
  br label %next

tail:
  %has.byte = icmp ne i64 %left, 0
  br i1 %has.byte, label %byte, label %end

byte:
  %one = load volatile i8, ptr %source
  store volatile i8 %one, ptr %target
  %after.byte = add i64 %done, 1
  br label %next

end:
  ret void
}

define void @__hotlink_inline_fill(ptr %to, i64 %value, i64 %size) nounwind {
entry:
  %word = mul i64 %value, u0x0101010101010101
  %one = trunc i64 %value to i8
  br label %next

next:
  %done = phi i64 [ 0, %entry ], [ %after.block, %block ], [ %after.byte, %byte ]
  %target = getelementptr i8, ptr %to, i64 %done
  %left = sub i64 %size, %done
  %has.block = icmp uge i64 %left, 8
  br i1 %has.block, label %block, label %tail

block:
  store volatile i64 %word, ptr %target, align 1
  %after.block = add i64 %done, 8
  br label %next

tail:
  %has.byte = icmp ne i64 %left, 0
  br i1 %has.byte, label %byte, label %end

byte:
  store volatile i8 %one, ptr %target
  %after.byte = add i64 %done, 1
  br label %next

end:
  ret void
}
