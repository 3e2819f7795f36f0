; What cannot be compiled is named.

define double @not.simplified(double %x) {
  %rest = frem double %x, 2.0
  ret double %rest
}

define ghccc void @convention() {
  ret void
}

define void @huge.frame() {
  %bytes = alloca [4000000000 x i8]
  ret void
}

define void @huge.value(ptr %p) {
  store [1000000000 x i64] zeroinitializer, ptr %p
  ret void
}

define void @assembly() {
  call void asm "nop", ""()
  ret void
}

; ---- expected on x86_64 and aarch64
;
; @not.simplified:
; error: `%1 = frem double %0, 2.0` is not supported
;
; @convention:
; error: the calling convention `ghccc` is not supported
;
; @huge.frame:
; error: the local variables of a function can take at most 1.75 GiB
;
; @huge.value:
; error: a value that is loaded, stored or passed whole can be at most 64 KiB
;
; @assembly:
; error: this inline assembly is not supported
