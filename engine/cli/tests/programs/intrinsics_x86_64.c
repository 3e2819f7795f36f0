// Every SSE to AVX2 intrinsic that clang does not turn into ordinary operations, against the real instruction.
// only: x86_64
// flags: -march=x86-64-v3 -maes -mpclmul
#include <cpuid.h>
#include <x86intrin.h>

#include "parts/simd_check.h"

#define I(n) (*(__m128i *)&ints[n])
#define S(n) (*(__m128 *)&floats[n])
#define D(n) (*(__m128d *)&doubles[n])
#define WIDE_I(n) (*(__m256i *)&ints[n])
#define WIDE_S(n) (*(__m256 *)&floats[n])
#define WIDE_D(n) (*(__m256d *)&doubles[n])

// Each checks the 128-bit and the 256-bit form.
#define BOTH1(name, T, ...)                             \
    CHECK(_mm_##name(T(0) __VA_OPT__(, ) __VA_ARGS__)) \
    CHECK(_mm256_##name(WIDE_##T(0) __VA_OPT__(, ) __VA_ARGS__))
#define BOTH2(name, T, ...)                                   \
    CHECK(_mm_##name(T(0), T(1) __VA_OPT__(, ) __VA_ARGS__)) \
    CHECK(_mm256_##name(WIDE_##T(0), WIDE_##T(1) __VA_OPT__(, ) __VA_ARGS__))
#define BOTH3(name, T) \
    CHECK(_mm_##name(T(0), T(1), T(2))) CHECK(_mm256_##name(WIDE_##T(0), WIDE_##T(1), WIDE_##T(2)))
#define PACKED(name, ...) BOTH2(name##_ps, S, __VA_ARGS__) BOTH2(name##_pd, D, __VA_ARGS__)
#define LOWEST(name, ...)                                          \
    CHECK(_mm_##name##_ss(S(0), S(1) __VA_OPT__(, ) __VA_ARGS__)) \
    CHECK(_mm_##name##_sd(D(0), D(1) __VA_OPT__(, ) __VA_ARGS__))

static void arithmetic(void) {
    BOTH2(packs_epi16, I) BOTH2(packs_epi32, I) BOTH2(packus_epi16, I) BOTH2(packus_epi32, I)
    BOTH2(avg_epu8, I) BOTH2(avg_epu16, I) BOTH2(sad_epu8, I)
    BOTH2(mulhi_epi16, I) BOTH2(mulhi_epu16, I) BOTH2(mulhrs_epi16, I) BOTH2(madd_epi16, I) BOTH2(maddubs_epi16, I)
    BOTH2(sign_epi8, I) BOTH2(sign_epi16, I) BOTH2(sign_epi32, I)
    BOTH2(hadd_epi16, I) BOTH2(hadd_epi32, I) BOTH2(hadds_epi16, I)
    BOTH2(hsub_epi16, I) BOTH2(hsub_epi32, I) BOTH2(hsubs_epi16, I)
    BOTH2(mpsadbw_epu8, I, 0x2b) CHECK(_mm_minpos_epu16(I(0)))
}

#define SHIFT(op, lanes)                                                                 \
    BOTH1(op##i_##lanes, I, 3) BOTH1(op##i_##lanes, I, 70) BOTH1(op##i_##lanes, I, ints[1].u8[0]) \
    BOTH1(op##_##lanes, I, I(1))

static void shifts(void) {
    SHIFT(sll, epi16) SHIFT(sll, epi32) SHIFT(sll, epi64)
    SHIFT(srl, epi16) SHIFT(srl, epi32) SHIFT(srl, epi64)
    SHIFT(sra, epi16) SHIFT(sra, epi32)
    BOTH2(sllv_epi32, I) BOTH2(sllv_epi64, I) BOTH2(srlv_epi32, I) BOTH2(srlv_epi64, I) BOTH2(srav_epi32, I)
}

#define TEST(name) \
    CHECK(_mm_##name##_si128(I(0), I(1))) CHECK(_mm256_##name##_si256(WIDE_I(0), WIDE_I(1))) PACKED(name)

static void lanes(void) {
    BOTH2(shuffle_epi8, I) BOTH1(movemask_epi8, I) BOTH1(movemask_ps, S) BOTH1(movemask_pd, D)
    BOTH3(blendv_epi8, I) BOTH3(blendv_ps, S) BOTH3(blendv_pd, D)
    TEST(testz) TEST(testc) TEST(testnzc)
    CHECK(_mm_permutevar_ps(S(0), I(0))) CHECK(_mm256_permutevar_ps(WIDE_S(0), WIDE_I(0)))
    CHECK(_mm_permutevar_pd(D(0), I(0))) CHECK(_mm256_permutevar_pd(WIDE_D(0), WIDE_I(0)))
    CHECK(_mm256_permutevar8x32_epi32(WIDE_I(0), WIDE_I(1))) CHECK(_mm256_permutevar8x32_ps(WIDE_S(0), WIDE_I(1)))
    CHECK(_mm_insert_ps(S(0), S(1), 0x98))
}

#define MASKED(lanes, T)                                                   \
    CHECK(_mm_maskload_##lanes((void *)&ints[1], I(0)))                    \
    CHECK(_mm256_maskload_##lanes((void *)&ints[1], WIDE_I(0)))            \
    CHECK_STORE(_mm_maskstore_##lanes((void *)&memory, I(0), T(1)))        \
    CHECK_STORE(_mm256_maskstore_##lanes((void *)&memory, WIDE_I(0), WIDE_##T(1)))
// Indices from -4 to 3, of either width.
#define NEAR32(vector) (__typeof__(vector))((__typeof__(_Generic(vector, __m128i: (__v4si){}, __m256i: (__v8si){})))vector >> 29)
#define NEAR64(vector) (vector >> 61)
#define GATHER(name, T, indices) CHECK(name(T(0), (void *)&ints[1].u8[32], indices, T(1), 4))

static void loads_and_stores(void) {
    CHECK(_mm_lddqu_si128((void *)&ints[0].u8[1])) CHECK(_mm256_lddqu_si256((void *)&ints[0].u8[1]))
    MASKED(epi32, I) MASKED(epi64, I) MASKED(ps, S) MASKED(pd, D)
    CHECK_STORE(_mm_maskmoveu_si128(I(0), I(1), (char *)&memory + 3))
    GATHER(_mm_mask_i32gather_epi32, I, NEAR32(I(2))) GATHER(_mm256_mask_i32gather_epi32, WIDE_I, NEAR32(WIDE_I(2)))
    GATHER(_mm_mask_i32gather_ps, S, NEAR32(I(2))) GATHER(_mm256_mask_i32gather_ps, WIDE_S, NEAR32(WIDE_I(2)))
    GATHER(_mm_mask_i32gather_epi64, I, NEAR32(I(2))) GATHER(_mm256_mask_i32gather_epi64, WIDE_I, NEAR32(I(2)))
    GATHER(_mm_mask_i32gather_pd, D, NEAR32(I(2))) GATHER(_mm256_mask_i32gather_pd, WIDE_D, NEAR32(I(2)))
    GATHER(_mm_mask_i64gather_epi32, I, NEAR64(I(2))) GATHER(_mm256_mask_i64gather_epi32, I, NEAR64(WIDE_I(2)))
    GATHER(_mm_mask_i64gather_ps, S, NEAR64(I(2))) GATHER(_mm256_mask_i64gather_ps, S, NEAR64(WIDE_I(2)))
    GATHER(_mm_mask_i64gather_epi64, I, NEAR64(I(2))) GATHER(_mm256_mask_i64gather_epi64, WIDE_I, NEAR64(WIDE_I(2)))
    GATHER(_mm_mask_i64gather_pd, D, NEAR64(I(2))) GATHER(_mm256_mask_i64gather_pd, WIDE_D, NEAR64(WIDE_I(2)))
}

#define COMPARE(n) LOWEST(cmp, n) LOWEST(cmp, n + 1) LOWEST(cmp, n + 2) LOWEST(cmp, n + 3)
#define ROUND(mode) BOTH1(round_ps, S, mode) BOTH1(round_pd, D, mode) LOWEST(round, mode)

static void floating_point(void) {
    PACKED(min) PACKED(max) LOWEST(min) LOWEST(max) PACKED(hadd) PACKED(hsub) PACKED(addsub)
    BOTH3(fmaddsub_ps, S) BOTH3(fmaddsub_pd, D)
    COMPARE(0) COMPARE(4) COMPARE(8) COMPARE(12) COMPARE(28) PACKED(cmp, _CMP_NLE_UQ)
    LOWEST(comieq) LOWEST(comilt) LOWEST(comile) LOWEST(comigt) LOWEST(comige) LOWEST(comineq)
    LOWEST(ucomieq) LOWEST(ucomilt) LOWEST(ucomile) LOWEST(ucomigt) LOWEST(ucomige) LOWEST(ucomineq)
    ROUND(8) ROUND(9) ROUND(2) ROUND(11)
    BOTH1(rcp_ps, S) BOTH1(rsqrt_ps, S) CHECK(_mm_rcp_ss(S(0))) CHECK(_mm_rsqrt_ss(S(0)))
    BOTH2(dp_ps, S, 0x75) CHECK(_mm_dp_pd(D(0), D(1), 0x31))
    BOTH1(cvttps_epi32, S) BOTH1(cvttpd_epi32, D)
    CHECK(_mm_cvttss_si32(S(0))) CHECK(_mm_cvttss_si64(S(0))) CHECK(_mm_cvttsd_si32(D(0))) CHECK(_mm_cvttsd_si64(D(0)))
}

static void in_the_current_rounding_mode(void) {
    ROUND(_MM_FROUND_CUR_DIRECTION)
    BOTH1(cvtps_epi32, S) BOTH1(cvtpd_epi32, D) BOTH1(cvtpd_ps, D) CHECK(_mm_cvtsd_ss(S(0), D(0)))
    CHECK(_mm_cvtss_si32(S(0))) CHECK(_mm_cvtss_si64(S(0))) CHECK(_mm_cvtsd_si32(D(0))) CHECK(_mm_cvtsd_si64(D(0)))
    BOTH1(cvtps_ph, S, _MM_FROUND_CUR_DIRECTION)
}

#define TEXT(answer, mode)                        \
    CHECK(_mm_cmpistr##answer(I(0), I(1), mode)) \
    CHECK(_mm_cmpestr##answer(I(0), ints[2].u8[0] % 20, I(1), ints[2].u8[1] % 20, mode))

static void text_and_cryptography(void) {
    TEXT(m, 0x44) TEXT(i, 0x0c) TEXT(a, 0x04) TEXT(c, 0x00) TEXT(o, 0x18) TEXT(s, 0x01) TEXT(z, 0x00)
    CHECK(_mm_clmulepi64_si128(I(0), I(1), 0x10)) CHECK(_mm_aesimc_si128(I(0)))
    CHECK(_mm_aesenc_si128(I(0), I(1))) CHECK(_mm_aesenclast_si128(I(0), I(1)))
    CHECK(_mm_aesdec_si128(I(0), I(1))) CHECK(_mm_aesdeclast_si128(I(0), I(1)))
    CHECK(_mm_aeskeygenassist_si128(I(0), 0x1b))
}

__attribute__((target("sha"))) static void secure_hashes(void) {
    CHECK(_mm_sha1nexte_epu32(I(0), I(1))) CHECK(_mm_sha1rnds4_epu32(I(0), I(1), 2))
    CHECK(_mm_sha1msg1_epu32(I(0), I(1))) CHECK(_mm_sha1msg2_epu32(I(0), I(1)))
    CHECK(_mm_sha256msg1_epu32(I(0), I(1))) CHECK(_mm_sha256msg2_epu32(I(0), I(1)))
    CHECK(_mm_sha256rnds2_epu32(I(0), I(1), I(2)))
}

#define WORDS(name) CHECK(name##_u32(ints[0].u32[0], ints[1].u32[0])) CHECK(name##_u64(ints[0].u64[0], ints[1].u64[0]))
#define CARRY(name, bits) \
    CHECK_STORE(memory.u8[9] = name##_u##bits(ints[2].u8[0], ints[0].u##bits[0], ints[1].u##bits[0], (void *)&memory))

static void general_registers(void) {
    WORDS(_mm_crc32) CHECK(_mm_crc32_u8(ints[0].u32[0], ints[1].u8[0])) CHECK(_mm_crc32_u16(ints[0].u32[0], ints[1].u16[0]))
    WORDS(_pdep) WORDS(_pext) WORDS(_bzhi) WORDS(__bextr)
    CARRY(_addcarry, 32) CARRY(_addcarry, 64) CARRY(_subborrow, 32) CARRY(_subborrow, 64)
}

__attribute__((target("rdrnd,xsave"))) static void processor_state(void) {
    _mm_pause(), _mm_lfence(), _mm_mfence(), _mm_sfence(), _mm_clflush(&memory), _mm256_zeroupper();
    printf("%llx\n", (unsigned long long)_xgetbv(0) & 7);
    unsigned processor;
    unsigned long long before = __rdtsc(), random = 0;
    printf("%d\n", __rdtscp(&processor) - before < 1ull << 40);
    while (!_rdrand64_step(&random)) {}
    printf("%d\n", random != 0);
}

// Each pair must bring back the rounding mode.
#define SAVED(save, restore)                            \
    _MM_SET_ROUNDING_MODE(_MM_ROUND_DOWN), save;        \
    _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST), restore;  \
    printf("%x\n", _MM_GET_ROUNDING_MODE());            \
    _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);

__attribute__((target("xsave,xsaveopt"))) static void saved_state(void) {
    static char area[4096] __attribute__((aligned(64)));
    SAVED(_fxsave(area), _fxrstor(area)) SAVED(_fxsave64(area), _fxrstor64(area))
    SAVED(_xsave(area, 2), _xrstor(area, 2)) SAVED(_xsaveopt64(area, 2), _xrstor64(area, 2))
    SAVED(_xsave64(area, 3), _xrstor64(area, 1))
}

static int has_sha(void) {
    unsigned a, b = 0, c, d;
    __get_cpuid_count(7, 0, &a, &b, &c, &d);
    return b & bit_SHA;
}

int main(void) {
    arithmetic();
    shifts();
    lanes();
    loads_and_stores();
    floating_point();
    in_the_current_rounding_mode();
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    in_the_current_rounding_mode();
    _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
    text_and_cryptography();
    if (has_sha()) secure_hashes();
    general_registers();
    processor_state();
    saved_state();
}
