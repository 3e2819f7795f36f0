; However a program asks, it sees no SVE, SME or MTE, and still sees NEON and the size of a page.
; only: aarch64
; not built: the engine stands between it and the system
; prints: 2 0 0 0 1
; prints: 2 0

@asked = private constant [20 x i8] c"%lx %lx %lx %lx %d\0A\00"
@told = private constant [9 x i8] c"%lx %lx\0A\00"
@chosen = ifunc i32 (), ptr @resolve

declare i32 @printf(ptr, ...)
declare i64 @getauxval(i64)

define i32 @nothing() {
  ret i32 0
}

define ptr @resolve(i64 %first, ptr %details) {
  %neon_sve = and i64 %first, u0x400002
  %at = getelementptr i64, ptr %details, i64 2
  %second = load i64, ptr %at
  %sve2_mte_sme = and i64 %second, u0x840002
  call i32 (ptr, ...) @printf(ptr @told, i64 %neon_sve, i64 %sve2_mte_sme)
  ret ptr @nothing
}

define i32 @main() {
  %first = call i64 @getauxval(i64 16)
  %neon_sve = and i64 %first, u0x400002
  %second = call i64 @getauxval(i64 26)
  %sve2_mte_sme = and i64 %second, u0x840002
  %features = call i64 asm "mrs $0, id_aa64pfr0_el1", "=r"()
  %sve = and i64 %features, u0xf00000000
  %more = call i64 asm "mrs $0, id_aa64pfr1_el1", "=r"()
  %mte_sme = and i64 %more, u0xf000f00
  %page = call i64 @getauxval(i64 6)
  %has_page = icmp uge i64 %page, 4096
  %page_answer = zext i1 %has_page to i32
  call i32 (ptr, ...) @printf(ptr @asked, i64 %neon_sve, i64 %sve2_mte_sme, i64 %sve, i64 %mte_sme, i32 %page_answer)
  %status = call i32 @chosen()
  ret i32 %status
}
