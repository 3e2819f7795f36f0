; An empty template passes its inputs to the outputs that they are tied to.
; passes: target-code
; targets: x86_64 aarch64

define void @black_box(ptr %at) {
  call void asm sideeffect "/* $0 */", "r,~{memory}"(ptr %at)
  ret void
}

define i32 @crossed(i32 %a, ptr %b) {
  %both = call { i32, i64, float } asm "", "=r,=&r,=r,1,0"(ptr %b, i32 %a)
  %first = extractvalue { i32, i64, float } %both, 0
  ret i32 %first
}

define void @tied_to_memory(ptr %at, ptr %wider) {
  call void asm "", "=*imr,0"(ptr elementtype(i16) %at, ptr %wider)
  ret void
}

define double @alternatives(double %a) {
  %same = call double asm sideeffect "", "=r|m,0|0"(double %a)
  ret double %same
}

; ---- expected on x86_64
;
; define void @black_box(ptr %0) {
; entry:
;   fence syncscope("singlethread") seq_cst
;   ret void
; }
;
; define i32 @crossed(i32 %0, ptr %1) {
; entry:
;   %2 = ptrtoint ptr %1 to i64
;   %3 = insertvalue { i32, i64, float } poison, i32 %0, 0
;   %4 = insertvalue { i32, i64, float } %3, i64 %2, 1
;   %5 = insertvalue { i32, i64, float } %4, float 0.0, 2
;   %6 = extractvalue { i32, i64, float } %5, 0
;   ret i32 %6
; }
;
; define void @tied_to_memory(ptr %0, ptr %1) {
; entry:
;   %2 = ptrtoint ptr %1 to i16
;   store i16 %2, ptr %0, align 1
;   fence syncscope("singlethread") seq_cst
;   ret void
; }
;
; define double @alternatives(double %0) {
; entry:
;   %1 = alloca [16 x i8], align 16
;   store volatile double %0, ptr %1, align 16
;   %2 = load volatile double, ptr %1, align 16
;   ret double %2
; }

; ---- expected on aarch64
;
; define void @black_box(ptr %0) {
; entry:
;   fence syncscope("singlethread") seq_cst
;   ret void
; }
;
; define i32 @crossed(i32 %0, ptr %1) {
; entry:
;   %2 = ptrtoint ptr %1 to i64
;   %3 = insertvalue { i32, i64, float } poison, i32 %0, 0
;   %4 = insertvalue { i32, i64, float } %3, i64 %2, 1
;   %5 = insertvalue { i32, i64, float } %4, float 0.0, 2
;   %6 = extractvalue { i32, i64, float } %5, 0
;   ret i32 %6
; }
;
; define void @tied_to_memory(ptr %0, ptr %1) {
; entry:
;   %2 = ptrtoint ptr %1 to i16
;   store i16 %2, ptr %0, align 1
;   fence syncscope("singlethread") seq_cst
;   ret void
; }
;
; define double @alternatives(double %0) {
; entry:
;   %1 = alloca [16 x i8], align 16
;   store volatile double %0, ptr %1, align 16
;   %2 = load volatile double, ptr %1, align 16
;   ret double %2
; }
