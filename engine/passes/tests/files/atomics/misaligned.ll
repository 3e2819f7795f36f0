; What is misaligned goes to libatomic, as it does in native code.
; passes: atomics

define i32 @misaligned(ptr %at) {
  %value = load atomic i32, ptr %at seq_cst, align 1
  store atomic i32 %value, ptr %at seq_cst, align 2
  %old = atomicrmw add ptr %at, i32 1 seq_cst, align 2
  ret i32 %old
}
