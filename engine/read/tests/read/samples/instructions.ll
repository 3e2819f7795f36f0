; Every kind of global, constant and instruction that LLVM 22 writes and Hotlink reads.
target triple = "x86_64-unknown-linux-gnu"

module asm ".globl marker"

%pair = type { i8, i64 }
%hidden = type opaque

$group = comdat any
$copies = comdat nodeduplicate

@bytes = private constant [4 x i8] c"\FF\00\01\80", align 4
@word = internal constant [5 x i8] c"word\00", section ".words"
@sentence = constant [6 x i8] c"a b!\0A\00"
@shorts = weak global [3 x i16] [i16 1, i16 -2, i16 3]
@doubles = linkonce_odr hidden global [2 x double] [double 1.5, double -0.0], comdat($group)
@floats = weak_odr protected global { half, bfloat, float, x86_fp80, fp128 }
    { half 1.0, bfloat 2.0, float 0.25, x86_fp80 0xKC000C90FDAA22168C235, fp128 0xL00000000000000014000800000000000 },
    comdat($copies)
@integers = global { i1, i7, i64, i65, i128, i200 }
    { i1 true, i7 -3, i64 -9223372036854775808, i65 -1, i128 18446744073709551616, i200 -5 }
@vectors = global { <4 x i32>, <2 x double>, <3 x i1>, <2 x ptr> }
    { <4 x i32> splat (i32 7), <2 x double> <double 1.0, double poison>, <3 x i1> <i1 1, i1 0, i1 1>,
      <2 x ptr> splat (ptr @word) }
@gaps = global <{ %pair, i32, ptr }> <{ %pair zeroinitializer, i32 undef, ptr null }>
@tentative = common global i32 0
@counter = thread_local(initialexec) global i32 1
@optional = extern_weak global i32
@secret = external global %hidden
@circle = global { ptr, ptr } { ptr @circle, ptr getelementptr inbounds (%pair, ptr @gaps, i64 1, i32 1) }
@ranged = global ptr getelementptr inbounds inrange(-2, 4) ([3 x i16], ptr @shorts, i32 0, i32 1)
@relative = constant i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @variadic to i64),
                                         i64 ptrtoint (ptr @relative to i64)) to i32)
@unchecked = constant ptr no_cfi @variadic
@labels = constant [2 x ptr] [ptr blockaddress(@control, %loop), ptr blockaddress(@control, %done)]

@second = alias i16, getelementptr (i16, ptr @shorts, i64 1)
@own_counter = internal thread_local alias i32, ptr @counter
@chosen = ifunc void (), ptr @resolver

declare i32 @variadic(ptr, ...) nounwind
declare signext i8 @narrow(i16 zeroext) cold
declare void @by_memory(ptr sret(%pair), ptr byval(%pair) align 16, ptr nest, [2 x i64] alignstack(16))
declare i32 @setjmp(ptr) returns_twice
declare i32 @__gxx_personality_v0(...)

define internal ptr @resolver() alwaysinline align 32 {
  ret ptr null
}

define i64 @integer(i64 range(i64 0, 9) %a, i64 %b, i128 range(i128 -1, 5) %wide) optnone noinline "no-builtins" {
  %add = add nuw nsw i64 %a, %b
  %sub = sub nsw i64 %add, 1
  %mul = mul nuw i64 %sub, -3
  %udiv = udiv exact i64 %mul, %b
  %sdiv = sdiv i64 %udiv, %b
  %urem = urem i64 %sdiv, %b
  %srem = srem i64 %urem, %b
  %shl = shl nsw i64 %srem, 2
  %lshr = lshr exact i64 %shl, 1
  %ashr = ashr i64 %lshr, 1
  %and = and i64 %ashr, %a
  %or = or disjoint i64 %and, %b
  %xor = xor i64 %or, ptrtoint (ptr @word to i64)
  %short = trunc nuw nsw i64 %xor to i16
  %zext = zext nneg i16 %short to i64
  %sext = sext i16 %short to i64
  %pointer = inttoptr i64 %sext to ptr
  %address = ptrtoaddr ptr %pointer to i64
  %less = icmp samesign ult i64 %zext, %address
  %least = select i1 %less, i64 %zext, i64 %sext
  %frozen = freeze i64 %least
  ret i64 %frozen
}

define fastcc double @float(double %a, double %b) "target-features"="+avx2,+fma" {
  %add = fadd fast double %a, %b
  %sub = fsub nnan ninf double %add, 1.0
  %mul = fmul nsz arcp double %sub, %b
  %div = fdiv contract afn double %mul, %b
  %rem = frem reassoc double %div, %b
  %neg = fneg nsz double %rem
  %single = fptrunc nnan double %neg to float
  %bits = bitcast float %single to i32
  %long = fpext float %single to x86_fp80
  %signed = fptosi x86_fp80 %long to i32
  %unsigned = fptoui double %a to i32
  %from_signed = sitofp i32 %signed to double
  %from_unsigned = uitofp nneg i32 %unsigned to double
  %less = fcmp nnan ult double %from_signed, %from_unsigned
  %least = select ninf i1 %less, double %a, double %b
  %root = call afn double @llvm.sqrt.f64(double %least)
  ret double %root
}

define <2 x i32> @members(<4 x i32> %vector, { i32, [2 x i8] } %record, <2 x ptr> %bases) {
  %lane = extractelement <4 x i32> %vector, i8 1
  %changed = insertelement <4 x i32> %vector, i32 %lane, i64 3
  %splat = shufflevector <4 x i32> %changed, <4 x i32> poison, <4 x i32> zeroinitializer
  %half = shufflevector <4 x i32> %splat, <4 x i32> %vector, <2 x i32> <i32 5, i32 poison>
  %byte = extractvalue { i32, [2 x i8] } %record, 1, 0
  %updated = insertvalue { i32, [2 x i8] } %record, i8 %byte, 1, 1
  %places = getelementptr %pair, <2 x ptr> %bases, <2 x i32> %half, i32 1
  ret <2 x i32> %half
}

define void @memory(ptr initializes((0, 4), (8, 12)) %p, i32 %n, ...) {
  %fixed = alloca %pair, i32 3, align 64
  %sized = alloca i16, i32 %n
  %field = getelementptr inbounds nuw [4 x %pair], ptr %p, i64 1, i32 %n, i32 1
  %plain = load volatile i64, ptr %field, align 1
  store i64 %plain, ptr %fixed, align 8
  %seen = load atomic i32, ptr @counter syncscope("singlethread") acquire, align 4
  store atomic volatile i32 %seen, ptr %p seq_cst, align 8
  %exchanged = cmpxchg weak volatile ptr %p, i32 %seen, i32 0 release acquire, align 4
  %old = atomicrmw umax ptr %p, i32 1 monotonic
  %sum = atomicrmw fadd ptr %p, float 1.0 acq_rel, align 16
  fence syncscope("singlethread") seq_cst
  %next = va_arg ptr %p, i32
  ret void
}

define i32 @control(i32 %start, ptr %target) {
entry:
  br label %loop
late:
  %used_early = add i32 %defined_late, %defined_late
  indirectbr ptr %target, [label %loop, label %done]
loop:
  %i = phi i32 [ %start, %entry ], [ %used_early, %late ], [ %i, %loop ], [ %i, %loop ]
  %x = phi nnan float [ 0.0, %entry ], [ 1.0, %late ], [ %x, %loop ], [ %x, %loop ]
  %defined_late = add i32 %i, 1
  switch i32 %i, label %late [ i32 1, label %loop
                               i32 -7, label %loop
                               i32 0, label %never ]
never:
  unreachable
done:
  ret i32 %used_early
}

define i32 @calls(ptr %p, ...) {
  %small = tail call i8 @narrow(i16 3)
  %printed = call i32 (ptr, ...) @variadic(ptr @word, i8 signext %small, double 1.0, ptr byval(%pair) %p)
  call void @by_memory(ptr sret(%pair) %p, ptr byval(%pair) align 16 %p, ptr %p, [2 x i64] zeroinitializer) noinline
  %again = call i32 @setjmp(ptr %p)
  notail call coldcc void %p() [ "kcfi"(i32 1) ]
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 16) ]
  call void @llvm.experimental.noalias.scope.decl(metadata !1)
  call void @llvm.x86.sse2.pause()
  %ticks = call i32 asm sideeffect inteldialect "rdtsc", "={ax},~{dx}"()
  call void asm "", "=*m"(ptr elementtype(i32) %p)
  %stack = call i64 @llvm.read_register.i64(metadata !0)
  %result = musttail call i32 (ptr, ...) @calls(ptr %p, ...)
  ret i32 %result
}

define double @strict(double %a) strictfp {
  %sum = call double @llvm.experimental.constrained.fadd.f64(double %a, double %a, metadata !"round.dynamic",
                                                             metadata !"fpexcept.strict") strictfp
  ret double %sum
}

define void @exceptions() personality ptr @__gxx_personality_v0 {
entry:
  invoke void @llvm.donothing() to label %next unwind label %pad
next:
  %small = invoke i8 @narrow(i16 1) to label %done unwind label %pad
pad:
  %from = phi i32 [ 0, %entry ], [ 1, %next ]
  %caught = landingpad { ptr, i32 } cleanup catch ptr @word filter [1 x ptr] [ptr @bytes]
  resume { ptr, i32 } %caught
done:
  ret void
}

!0 = !{!"rsp"}
!1 = !{!2}
!2 = distinct !{!2, !3}
!3 = distinct !{!3}
