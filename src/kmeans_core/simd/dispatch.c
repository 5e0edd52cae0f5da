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
static inline bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __builtin_cpu_supports("bmi");
}

static inline bool has_avx512(void) {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

static inline bool has_avx_vnni(void) {
    unsigned eax, ebx, ecx, edx;
    return has_avx2() && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax >> 4 & 1);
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
        {&km_kernels_baseline, true},
#ifdef KM_HAS_avx2
        {&km_kernels_avx2, has_avx2()},
#endif
#ifdef KM_HAS_avx2vnni
        {&km_kernels_avx2vnni, has_avx_vnni()},
#endif
#ifdef KM_HAS_avx512
        {&km_kernels_avx512, has_avx512()},
#endif
#ifdef KM_HAS_avx512vnni
        {&km_kernels_avx512vnni, has_avx512() && __builtin_cpu_supports("avx512vnni")},
#endif
#ifdef KM_HAS_neondot
        {&km_kernels_neondot, has_dot_product()},
#endif
    };
    if (index >= (int)(sizeof levels / sizeof *levels)) return NULL;
    *runs_here = levels[index].runs;
    return levels[index].kernels;
}
