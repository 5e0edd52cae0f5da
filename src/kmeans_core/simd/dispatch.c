/* Which SIMD levels this processor runs. The build defines KM_HAS_<level> for those it compiled. */
#include "simd/kernels.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

extern const km_kernels km_kernels_baseline, km_kernels_avx2, km_kernels_avx2vnni,
    km_kernels_avx512, km_kernels_avx512vnni, km_kernels_neondot;

const km_kernels *km_simd = &km_kernels_baseline;

#if defined(__x86_64__)
/* CPUID is read directly: __builtin_cpu_supports needs a runtime that clang-cl does not link. */
typedef struct {
    unsigned eax, ebx, ecx, edx;
} registers;

static registers read_cpuid(unsigned leaf, unsigned subleaf) {
    registers found = {0}; /* stays zero if there is no such leaf */
    __get_cpuid_count(leaf, subleaf, &found.eax, &found.ebx, &found.ecx, &found.edx);
    return found;
}

static bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

typedef struct {
    bool avx2, avx2vnni, avx512, avx512vnni;
} features;

static features find_features(void) {
    enum { YMM_STATE = 0x06, ZMM_STATE = 0xe0, AVX_VNNI = 1 << 4, AVX512_VNNI = 1 << 11 };
    features has = {0};
    if (!has_all(read_cpuid(1, 0).ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_POPCNT)) return has;
    unsigned saved_by_system;
    __asm__ volatile("xgetbv" : "=a"(saved_by_system) : "c"(0) : "edx");
    registers extended = read_cpuid(7, 0);
    has.avx2 = has_all(saved_by_system, YMM_STATE) && has_all(extended.ebx, bit_AVX2 | bit_BMI);
    has.avx2vnni = has.avx2 && extended.eax >= 1 && has_all(read_cpuid(7, 1).eax, AVX_VNNI);
    has.avx512 = has.avx2 && has_all(saved_by_system, ZMM_STATE) &&
                 has_all(extended.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
    has.avx512vnni = has.avx512 && has_all(extended.ecx, AVX512_VNNI);
    return has;
}
#elif defined(__aarch64__)
static inline bool has_dot_product(void) {
#if defined(__linux__)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#elif defined(__ARM_FEATURE_DOTPROD)
    return true;
#else
    return false;
#endif
}
#endif

const km_kernels *km_simd_level(int index, bool *runs_here) {
    const struct {
        const km_kernels *kernels;
        bool runs;
    } levels[] = {
        {.kernels = &km_kernels_baseline, .runs = true},
#ifdef KM_HAS_avx2
        {.kernels = &km_kernels_avx2, .runs = find_features().avx2},
#endif
#ifdef KM_HAS_avx2vnni
        {.kernels = &km_kernels_avx2vnni, .runs = find_features().avx2vnni},
#endif
#ifdef KM_HAS_avx512
        {.kernels = &km_kernels_avx512, .runs = find_features().avx512},
#endif
#ifdef KM_HAS_avx512vnni
        {.kernels = &km_kernels_avx512vnni, .runs = find_features().avx512vnni},
#endif
#ifdef KM_HAS_neondot
        {.kernels = &km_kernels_neondot, .runs = has_dot_product()},
#endif
    };
    if (index >= (int)(sizeof levels / sizeof *levels)) return NULL;
    *runs_here = levels[index].runs;
    return levels[index].kernels;
}
