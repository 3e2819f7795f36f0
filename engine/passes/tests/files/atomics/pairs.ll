; 128 bits are exchanged by machine code.
; passes: atomics
; targets: x86_64 aarch64

define { i128, i1 } @exchange(ptr %at, i128 %expected, i128 %new) "target-features"="+cx16" {
  %outcome = cmpxchg ptr %at, i128 %expected, i128 %new seq_cst seq_cst
  ret { i128, i1 } %outcome
}

define i32 @main() "target-features"="+cx16" {
  %at = alloca i128, align 16
  store atomic i128 u0xffffffffffffffff, ptr %at seq_cst, align 16
  %before = atomicrmw add ptr %at, i128 6 seq_cst
  %failure = call { i128, i1 } @exchange(ptr %at, i128 5, i128 0)
  %found = extractvalue { i128, i1 } %failure, 0
  %success = call { i128, i1 } @exchange(ptr %at, i128 %found, i128 u0x70000000000000003)
  %failed = extractvalue { i128, i1 } %failure, 1
  %succeeded = extractvalue { i128, i1 } %success, 1
  %after = load atomic i128, ptr %at seq_cst, align 16
  %upper = lshr i128 %after, 60
  %mixed = add i128 %upper, %found
  %status = trunc i128 %mixed to i32
  %is_right = icmp ugt i1 %succeeded, %failed
  %result = select i1 %is_right, i32 %status, i32 1
  ret i32 %result
}
