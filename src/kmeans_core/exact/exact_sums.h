/* Sums of non-negative doubles, with no rounding until they are read.

   This is a long accumulator (Kulisch and Miranker, 1986). A double goes whole into the 128-bit
   limb for its exponent, and limb l counts units of 2^(32 l - 1074). A term takes at most 84 bits,
   so 2^44 terms fit without a carry, and additions and merges commute. */
#pragma once

#include "base/pool.h"

typedef unsigned __int128 km_limb;

typedef struct {
    int64_t k;       /* the number of sums */
    uint64_t in_use; /* bit l is set once limbs[l] is initialised; the other limbs count as zero */
    km_limb *limbs;  /* [64][k] */
} km_exact_sums;

void km_exact_sums_init(km_exact_sums *sums, km_pool *pool, int64_t k);

/* Returns limb l of all k sums, and marks it as in use. To serialise the sums, copy the limbs that
   are in use out of here, and back into here. */
static inline km_limb *km_exact_sums_limb(km_exact_sums *sums, unsigned l) {
    km_limb *limb = sums->limbs + l * sums->k;
    if (!(sums->in_use >> l & 1)) {
        sums->in_use |= 1ull << l;
        memset(limb, 0, sums->k * sizeof *limb);
    }
    return limb;
}

static inline void km_exact_sums_add(km_exact_sums *sums, int64_t j, double term) {
    uint64_t bits;
    memcpy(&bits, &term, sizeof bits);
    unsigned exponent = bits >> 52 & 0x7ff, is_normal = exponent > 0, shift = exponent - is_normal;
    uint64_t significand = (bits & ((1ull << 52) - 1)) | (uint64_t)is_normal << 52;
    km_exact_sums_limb(sums, shift / 32)[j] += (km_limb)significand * (1u << shift % 32);
}

/* Adds `other`, which must have the same k. */
void km_exact_sums_merge(km_exact_sums *sums, const km_exact_sums *other);

/* Writes the k sums, rounded, to `values`, and returns their exact total, rounded. */
double km_exact_sums_round(const km_exact_sums *sums, double *values);
