#include "exact/exact_sums.h"

enum { N_LIMBS = 64 };

void km_exact_sums_init(km_exact_sums *sums, km_pool *pool, int64_t k) {
    *sums = (km_exact_sums){.k = k};
    KM_ALLOC(pool, sums->limbs, N_LIMBS * k);
}

void km_exact_sums_merge(km_exact_sums *sums, const km_exact_sums *other) {
    for (uint64_t left = other->in_use; left; left &= left - 1) {
        int l = __builtin_ctzll(left);
        km_limb *limb = km_exact_sums_limb(sums, l);
        for (int64_t j = 0; j < sums->k; j++) limb[j] += other->limbs[l * sums->k + j];
    }
}

/* The result depends on the sum alone, not on how it was spread over the limbs. */
static double round_limbs(const km_limb sum[N_LIMBS], uint64_t in_use) {
    if (!in_use) return 0;
    int lowest = __builtin_ctzll(in_use), highest = 63 - __builtin_clzll(in_use), top_at = 0;
    km_limb carry = 0, top = 0, window = 0; /* the window holds the last three digits of 32 bits */
    for (int l = lowest; l <= highest || carry; l++) {
        if (l <= highest) carry += sum[l];
        uint32_t digit = (uint32_t)carry;
        carry >>= 32;
        window = window >> 32 | (km_limb)digit << 64;
        if (!digit) continue;
        top = window;
        top_at = l;
    }
    return ldexp((double)(uint64_t)(top >> 32) * 0x1p32 + (uint32_t)top, 32 * (top_at - 2) - 1074);
}

double km_exact_sums_round(const km_exact_sums *sums, double *values) {
    km_limb total[N_LIMBS] = {0}, sum[N_LIMBS] = {0};
    for (int64_t j = 0; j < sums->k; j++) {
        for (uint64_t left = sums->in_use; left; left &= left - 1) {
            int l = __builtin_ctzll(left);
            sum[l] = sums->limbs[l * sums->k + j];
            total[l] += sum[l];
        }
        values[j] = round_limbs(sum, sums->in_use);
    }
    return round_limbs(total, sums->in_use);
}
