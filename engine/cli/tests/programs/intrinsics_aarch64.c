// The NEON and system intrinsics that clang does not turn into ordinary operations, against the real instruction.
// only: aarch64
// flags: -march=armv8.6-a+crypto+sha3+sm4+fp16+fp16fml+rng
#include <arm_acle.h>
#include <arm_neon.h>

#include "parts/simd_check.h"

// Argument `n` as a vector of 64 bits or of 128, or as a scalar, by the suffix that intrinsics have for its lanes.
#define AT(suffix, n) (void *)&SOURCE_##suffix[n]
#define V(suffix, n) vld1_##suffix(AT(suffix, n))
#define Q(suffix, n) vld1q_##suffix(AT(suffix, n))
#define X(suffix, n) V(suffix, n)[0]
#define SOURCE_s8 ints
#define SOURCE_s16 ints
#define SOURCE_s32 ints
#define SOURCE_s64 ints
#define SOURCE_u8 ints
#define SOURCE_u16 ints
#define SOURCE_u32 ints
#define SOURCE_u64 ints
#define SOURCE_p8 ints
#define SOURCE_f16 halves
#define SOURCE_bf16 floats
#define SOURCE_f32 floats
#define SOURCE_f64 doubles

// Each checks the 64-bit and the 128-bit form.
#define ONE(name, t) CHECK(name##_##t(V(t, 0))) CHECK(name##q_##t(Q(t, 0)))
#define TWO(name, t) MIXED(name, t, t)
#define MIXED(name, t, u) CHECK(name##_##t(V(t, 0), V(u, 1))) CHECK(name##q_##t(Q(t, 0), Q(u, 1)))
#define SIGNED(form, name) form(name, s8) form(name, s16) form(name, s32)
#define INTEGERS(form, name) SIGNED(form, name) form(name, u8) form(name, u16) form(name, u32)
#define ALL_INTEGERS(form, name) INTEGERS(form, name) form(name, s64) form(name, u64)
#define FLOATS(form, name) form(name, f32) form(name, f64)

static void arithmetic(void) {
    INTEGERS(TWO, vmax) INTEGERS(TWO, vmin) INTEGERS(TWO, vabd) ALL_INTEGERS(TWO, vqadd) ALL_INTEGERS(TWO, vqsub)
    INTEGERS(TWO, vhadd) INTEGERS(TWO, vrhadd) INTEGERS(TWO, vhsub)
    SIGNED(ONE, vabs) ONE(vabs, s64) SIGNED(ONE, vqabs) SIGNED(ONE, vqneg) ONE(vqneg, s64) SIGNED(ONE, vcls)
    MIXED(vuqadd, s8, u8) MIXED(vuqadd, s64, u64) MIXED(vsqadd, u16, s16) ONE(vrecpe, u32) ONE(vrsqrte, u32)
    CHECK(vqadds_s32(X(s32, 0), X(s32, 1))) CHECK(vqsubb_u8(X(u8, 0), X(u8, 1))) CHECK(vqabsd_s64(X(s64, 0)))
    CHECK(vuqadds_s32(X(s32, 0), X(u32, 1)))
}

#define LONG(name, t) CHECK(name##_##t(V(t, 0), V(t, 1)))
#define DOUBLING(name, t)                                                                  \
    TWO(name, t) CHECK(name##_laneq_##t(V(t, 0), Q(t, 1), 3)) CHECK(name##q_lane_##t(Q(t, 0), V(t, 1), 1))

static void products(void) {
    INTEGERS(LONG, vmull) LONG(vmull, p8) TWO(vmul, p8) LONG(vqdmull, s16) LONG(vqdmull, s32)
    DOUBLING(vqdmulh, s16) DOUBLING(vqdmulh, s32) DOUBLING(vqrdmulh, s16) DOUBLING(vqrdmulh, s32)
    CHECK(vqdmulls_s32(X(s32, 0), X(s32, 1))) CHECK(vqrdmulhs_s32(X(s32, 0), X(s32, 1)))
    CHECK(vqrdmlahq_s16(Q(s16, 0), Q(s16, 1), Q(s16, 2))) CHECK(vqrdmlsh_s32(V(s32, 0), V(s32, 1), V(s32, 2)))
    CHECK(vdotq_s32(Q(s32, 0), Q(s8, 1), Q(s8, 2))) CHECK(vdot_u32(V(u32, 0), V(u8, 1), V(u8, 2)))
}

#define BY_VECTOR(name) SIGNED(TWO, name) TWO(name, s64) MIXED(name, u8, s8) MIXED(name, u32, s32) MIXED(name, u64, s64)
#define INSERT(t, count) \
    CHECK(vsli_n_##t(V(t, 0), V(t, 1), count - 1)) CHECK(vsriq_n_##t(Q(t, 0), Q(t, 1), count))
#define NARROW(name, t, ...) CHECK(name##_##t(Q(t, 0) __VA_OPT__(, ) __VA_ARGS__))
#define FROM_SIGNED(name, ...) NARROW(name, s16, __VA_ARGS__) NARROW(name, s32, __VA_ARGS__) NARROW(name, s64, __VA_ARGS__)
#define FROM_ANY(name, ...) \
    FROM_SIGNED(name, __VA_ARGS__) NARROW(name, u16, __VA_ARGS__) NARROW(name, u32, __VA_ARGS__) NARROW(name, u64, __VA_ARGS__)

static void shifts(void) {
    BY_VECTOR(vshl) BY_VECTOR(vrshl) BY_VECTOR(vqshl) BY_VECTOR(vqrshl)
    CHECK(vrshrq_n_s16(Q(s16, 0), 5)) CHECK(vrshr_n_u64(V(u64, 0), 64)) CHECK(vqshlq_n_u8(Q(u8, 0), 3))
    CHECK(vshlq_s32(Q(s32, 0), vdupq_n_s32(-31))) CHECK(vrshl_u8(V(u8, 0), vdup_n_s8(7))) CHECK(vrshrd_n_s64(X(s64, 0), 1))
    CHECK(vqshluq_n_s16(Q(s16, 0), 3)) CHECK(vqshlu_n_s8(V(s8, 0), 0)) CHECK(vqshlud_n_s64(X(s64, 0), 9))
    INSERT(u8, 8) INSERT(u16, 1) INSERT(s32, 11) INSERT(u64, 40)
    FROM_ANY(vqmovn) FROM_SIGNED(vqmovun) FROM_ANY(vrshrn_n, 8) FROM_ANY(vqshrn_n, 3) FROM_ANY(vqrshrn_n, 1)
    FROM_SIGNED(vqshrun_n, 2) FROM_SIGNED(vqrshrun_n, 7)
    CHECK(vqmovnd_s64(X(s64, 0))) CHECK(vqmovnd_u64(X(u64, 0))) CHECK(vqmovund_s64(X(s64, 0)))
    CHECK(vqrshrnd_n_s64(X(s64, 0), 9)) CHECK(vqshrnh_n_u16(X(u16, 0), 2))
    NARROW(vraddhn, s16, Q(s16, 1)) NARROW(vraddhn, u64, Q(u64, 1)) NARROW(vrsubhn, u32, Q(u32, 1))
}

static void across_lanes(void) {
    INTEGERS(TWO, vpadd) INTEGERS(TWO, vpmax) INTEGERS(TWO, vpmin) INTEGERS(ONE, vpaddl)
    INTEGERS(ONE, vaddv) INTEGERS(ONE, vaddlv) INTEGERS(ONE, vmaxv) INTEGERS(ONE, vminv)
    CHECK(vaddvq_s64(Q(s64, 0))) CHECK(vpaddq_u64(Q(u64, 0), Q(u64, 1)))
    TWO(vpadd, f32) TWO(vpmax, f32) TWO(vpmin, f32) TWO(vpmaxnm, f32) TWO(vpminnm, f32)
    ONE(vaddv, f32) ONE(vmaxv, f32) ONE(vminv, f32) ONE(vmaxnmv, f32) ONE(vminnmv, f32) CHECK(vaddvq_f64(Q(f64, 0)))
}

#define CONVERT(name)                                                               \
    CHECK(name##q_s32_f32(Q(f32, 0))) CHECK(name##_u32_f32(V(f32, 0))) CHECK(name##q_u64_f64(Q(f64, 0))) \
    CHECK(name##d_s64_f64(X(f64, 0)))

static void floating_point(void) {
    FLOATS(TWO, vmax) FLOATS(TWO, vmin) FLOATS(TWO, vmaxnm) FLOATS(TWO, vminnm) FLOATS(TWO, vabd) FLOATS(TWO, vmulx)
    FLOATS(TWO, vcage) FLOATS(TWO, vcagt) FLOATS(TWO, vrecps) FLOATS(TWO, vrsqrts)
    FLOATS(ONE, vrecpe) FLOATS(ONE, vrsqrte)
    CHECK(vabds_f32(X(f32, 0), X(f32, 1))) CHECK(vcagtd_f64(X(f64, 0), X(f64, 1))) CHECK(vrecpes_f32(X(f32, 0)))
    CONVERT(vcvt) CONVERT(vcvtn) CONVERT(vcvta) CONVERT(vcvtm) CONVERT(vcvtp)
    CHECK(vcvt_f16_f32(Q(f32, 0))) CHECK(vcvt_f32_f16(vreinterpret_f16_u16(V(u16, 0))))
    CHECK(vcvtq_n_s32_f32(Q(f32, 0), 7)) CHECK(vcvt_n_u64_f64(V(f64, 0), 64))
    CHECK(vcvtq_n_f64_s64(Q(s64, 0), 3)) CHECK(vcvt_n_f32_u32(V(u32, 0), 32))
}

#define TABLES(n)                                                              \
    CHECK(vqtbl##n##q_u8(vld1q_u8_x##n(ints[0].u8), Q(u8, 1) >> 1))             \
    CHECK(vqtbx##n##_u8(V(u8, 2), vld1q_u8_x##n(ints[0].u8), V(u8, 1) >> 1))    \
    CHECK(vtbx##n##_u8(V(u8, 2), vld1_u8_x##n(ints[0].u8), V(u8, 1) >> 2))
#define STRUCTURES(n, q, t)                                                                        \
    CHECK(vld##n##q##_##t(AT(t, 0))) CHECK(vld1##q##_##t##_x##n(AT(t, 0))) CHECK(vld##n##q##_dup_##t(AT(t, 0))) \
    CHECK(vld##n##q##_lane_##t(AT(t, 0), vld##n##q##_##t(AT(t, 1)), 1))                             \
    CHECK_STORE(vst##n##q##_##t((void *)&memory, vld1##q##_##t##_x##n(AT(t, 0))))                   \
    CHECK_STORE(vst1##q##_##t##_x##n((void *)&memory, vld##n##q##_##t(AT(t, 0))))                   \
    CHECK_STORE(vst##n##q##_lane_##t((void *)&memory, vld##n##q##_##t(AT(t, 0)), 1))

static void tables_and_structures(void) {
    CHECK(vqtbl1q_u8(Q(u8, 0), Q(u8, 1))) CHECK(vqtbl1_u8(Q(u8, 0), V(u8, 1))) CHECK(vtbl1_u8(V(u8, 0), V(u8, 1)))
    CHECK(vqtbx1q_u8(Q(u8, 2), Q(u8, 0), Q(u8, 1))) TABLES(2) TABLES(3) TABLES(4)
    STRUCTURES(2, q, u8) STRUCTURES(3, q, u8) STRUCTURES(4, q, u16) STRUCTURES(3, , u16) STRUCTURES(2, , f32)
    STRUCTURES(4, , u8) STRUCTURES(3, q, f64)
}

#define WORDS2(name, t) CHECK(name##_##t(Q(t, 0), Q(t, 1)))
#define WORDS3(name, t) CHECK(name##_##t(Q(t, 0), Q(t, 1), Q(t, 2)))
#define ROUNDS_OF(name) CHECK(name##_u32(Q(u32, 0), X(u32, 1), Q(u32, 2)))
#define CRC(name) CHECK(name(X(u32, 0), X(u64, 1)))

static void cryptography(void) {
    WORDS2(vaeseq, u8) WORDS2(vaesdq, u8) CHECK(vaesmcq_u8(Q(u8, 0))) CHECK(vaesimcq_u8(Q(u8, 0)))
    CHECK(vmull_p64(X(u64, 0), X(u64, 1))) WORDS3(veor3q, u32) WORDS3(veor3q, s8)
    ROUNDS_OF(vsha1cq) ROUNDS_OF(vsha1pq) ROUNDS_OF(vsha1mq) CHECK(vsha1h_u32(X(u32, 0)))
    WORDS3(vsha1su0q, u32) WORDS2(vsha1su1q, u32)
    WORDS3(vsha256hq, u32) WORDS3(vsha256h2q, u32) WORDS2(vsha256su0q, u32) WORDS3(vsha256su1q, u32)
    WORDS3(vsha512hq, u64) WORDS3(vsha512h2q, u64) WORDS2(vsha512su0q, u64) WORDS3(vsha512su1q, u64)
    CRC(__crc32b) CRC(__crc32h) CRC(__crc32w) CRC(__crc32d) CRC(__crc32cb) CRC(__crc32ch) CRC(__crc32cw) CRC(__crc32cd)
}

#define ASSEMBLED(type, text, ...) CHECK(({ type made; asm(text : __VA_ARGS__); made; }))

static void written_as_assembly(void) {
    ASSEMBLED(uint8x16_t, "pmull %0.1q, %1.1d, %2.1d", "=w"(made) : "w"(Q(u64, 0)), "w"(V(u64, 1)))
    ASSEMBLED(uint64x2_t, "pmull2 %0.1q, %1.2d, %2.2d", "=w"(made) : "w"(Q(u8, 0)), "w"(Q(u64, 1)))
    ASSEMBLED(uint8x16_t, "eor3 %0.16b, %1.16b, %2.16b, %3.16b", "=w"(made) : "w"(Q(u8, 0)), "w"(Q(u8, 1)), "w"(Q(u8, 2)))
    ASSEMBLED(uint64_t, "rbit %0, %1", "=r"(made) : "r"(X(u64, 0)))
    ASSEMBLED(uint32_t, "rbit %w0, %w1", "=r"(made) : "r"(X(u32, 0)))
}

#define ADD_TO(name, t, u, v) CHECK(name##_##t(V(t, 0), V(u, 1), V(v, 2))) ADD_TO_LONG(name##q_##t, t, u, v)
#define ADD_TO_LONG(name, t, u, v) CHECK(name(Q(t, 0), Q(u, 1), Q(v, 2)))
#define WIDENING(name, half) \
    CHECK(name##_##half##_f16(V(f32, 0), V(f16, 1), V(f16, 2))) ADD_TO_LONG(name##q_##half##_f16, f32, f16, f16)
#define SM3(name, lane) CHECK(name##_u32(Q(u32, 0), Q(u32, 1), Q(u32, 2), lane))

static void extensions(void) {
    TWO(vmax, f16) TWO(vmulx, f16) TWO(vrsqrts, f16) ONE(vrecpe, f16) CHECK(vcvtnq_s16_f16(Q(f16, 0)))
    CHECK(vcvtq_n_s16_f16(Q(f16, 0), 16)) CHECK(vcvt_n_f16_u16(V(u16, 0), 9))
    CHECK(vrecpxs_f32(X(f32, 0))) CHECK(vcvtx_f32_f64(Q(f64, 0))) CHECK(vcvtxd_f32_f64(X(f64, 0)))
    FLOATS(ONE, vrnd32x) FLOATS(ONE, vrnd32z) FLOATS(ONE, vrnd64x) FLOATS(ONE, vrnd64z)
    CHECK(__rint32zf(X(f32, 0))) CHECK(__rint64x(X(f64, 0))) CHECK(__jcvt(X(f64, 0)))
    WIDENING(vfmlal, low) WIDENING(vfmlal, high) WIDENING(vfmlsl, low) WIDENING(vfmlsl, high)
    ADD_TO(vusdot, s32, u8, s8) ADD_TO_LONG(vmmlaq_s32, s32, s8, s8) ADD_TO_LONG(vmmlaq_u32, u32, u8, u8)
    ADD_TO_LONG(vusmmlaq_s32, s32, u8, s8) ADD_TO(vbfdot, f32, bf16, bf16) ADD_TO_LONG(vbfmmlaq_f32, f32, bf16, bf16)
    ADD_TO_LONG(vbfmlalbq_f32, f32, bf16, bf16) ADD_TO_LONG(vbfmlaltq_f32, f32, bf16, bf16)
    WORDS2(vcaddq_rot90, f32) WORDS2(vcaddq_rot270, f16) ADD_TO(vcmla, f32, f32, f32)
    WORDS3(vcmlaq_rot90, f64) WORDS3(vcmlaq_rot180, f16) WORDS3(vcmlaq_rot270, f32)
    WORDS3(vbcaxq, u8) WORDS2(vrax1q, u64) CHECK(vxarq_u64(Q(u64, 0), Q(u64, 1), 19))
    WORDS3(vsm3partw1q, u32) WORDS3(vsm3partw2q, u32) WORDS3(vsm3ss1q, u32) WORDS2(vsm4eq, u32) WORDS2(vsm4ekeyq, u32)
    SM3(vsm3tt1aq, 0) SM3(vsm3tt1bq, 1) SM3(vsm3tt2aq, 2) SM3(vsm3tt2bq, 3)
}

static void processor_state(void) {
    uint64_t random = 0, reseeded = 0;
    while (__rndr(&random) || __rndrrs(&reseeded)) {}
    printf("%d\n", random != reseeded);
    __yield(), __nop(), __sevl(), __isb(15), __dmb(11), __dsb(15), __builtin_arm_clrex(), __pld(&memory);
    CHECK(__cls(X(u32, 0))) CHECK(__clsll(X(u64, 0)))
}

int main(void) {
    arithmetic();
    products();
    shifts();
    across_lanes();
    floating_point();
    tables_and_structures();
    cryptography();
    written_as_assembly();
    extensions();
    processor_state();
}
