; What a call with a "kcfi" bundle reaches when its target has another type.

define void @__hotlink_type_mismatch() cold noreturn nounwind {
  call void @llvm.trap()
  unreachable
}

declare void @llvm.trap()
