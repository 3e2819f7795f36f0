; Each function but `fine` is refused, with a message that holds its name.
target triple = "x86_64-unknown-linux-gnu"

@far = addrspace(256) global i32 0

define i32 @fine() {
  ret i32 0
}

define void @"scalable vector"(<vscale x 4 x i32> %vector) {
  ret void
}

define void @"address space 257"() {
  store i32 0, ptr addrspace(257) null
  ret void
}

define void @"another address space"() {
  store i32 0, ptr addrspace(256) @far
  ret void
}

define void @ppc_fp128() {
  %slot = alloca { i8, ppc_fp128 }
  ret void
}

define void @x86_amx() {
  %tile = call x86_amx @llvm.x86.tilezero.internal(i16 1, i16 4)
  ret void
}

define void @"target extension type"(target("handle") %handle) {
  ret void
}

define void @swiftself(ptr swiftself %self) {
  ret void
}

define void @ptrauth(ptr %callee) {
  call void %callee() [ "ptrauth"(i32 0, i64 0) ]
  ret void
}

define void @"prologue data"() prologue i8 144 {
  ret void
}
