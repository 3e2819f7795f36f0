; A constant that something else initialises is not folded, and can be written before `main`.

@limit = internal externally_initialized constant i32 1
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 0, ptr @initialise, ptr null }]

define internal void @initialise() {
  store volatile i32 0, ptr @limit
  ret void
}

define i32 @main() {
  %limit = load i32, ptr @limit
  ret i32 %limit
}
