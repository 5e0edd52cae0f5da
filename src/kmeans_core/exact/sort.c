/* This is a radix sort from the most significant bit in which the keys differ. Doubles that are not
   negative have the order of their bits. */
#include "exact/sort.h"

#include "simd/screen.h"

/* The counts of one level take 4 KB of stack. A level takes 3 bits or more off the keys' range. */
enum { MAX_BUCKETS = 1024, KEYS_PER_BUCKET = 2 };

static inline uint64_t bits_of(double key) {
    uint64_t bits;
    memcpy(&bits, &key, sizeof bits);
    return bits;
}

static inline uint64_t bucket_of(double key, uint64_t low, int shift) {
    uint64_t bits = bits_of(key);
    return (bits > low ? bits - low : 0) >> shift;
}

static km_pairs pairs_from(km_pairs pairs, int first) {
    return (km_pairs){.keys = pairs.keys + first, .indices = pairs.indices + first};
}

static void copy_pairs(km_pairs to, km_pairs from, int count) {
    memcpy(to.keys, from.keys, count * sizeof *to.keys);
    memcpy(to.indices, from.indices, count * sizeof *to.indices);
}

/* Sorts `from` into `to`, and may overwrite `from`. */
static void sort_into(km_pairs to, km_pairs from, int count) {
    if (count <= KM_TILE) {
        km_simd->screen->sort_few(from.keys, from.indices, count, to.keys, to.indices);
        return;
    }
    /* A zero would stretch the range over every exponent, so it counts as just below the rest. */
    uint64_t low = UINT64_MAX, high = 0;
    int n_zeros = 0;
    for (int i = 0; i < count; i++) {
        uint64_t bits = bits_of(from.keys[i]);
        low = bits - 1 < low ? bits - 1 : low;
        n_zeros += bits == 0;
        high = bits > high ? bits : high;
    }
    if (n_zeros == count || (n_zeros == 0 && low + 1 == high)) {
        copy_pairs(to, from, count);
        return;
    }
    int n_buckets = (int)km_min(MAX_BUCKETS, count / KEYS_PER_BUCKET), shift = 0;
    while ((high - low) >> shift >= (uint64_t)n_buckets) shift++;
    int32_t ends[MAX_BUCKETS + 1];
    memset(ends, 0, (n_buckets + 1) * sizeof *ends);
    for (int i = 0; i < count; i++) ends[bucket_of(from.keys[i], low, shift) + 1]++;
    for (int b = 0; b < n_buckets; b++) ends[b + 1] += ends[b];
    for (int i = 0; i < count; i++) {
        int at = ends[bucket_of(from.keys[i], low, shift)]++;
        to.keys[at] = from.keys[i];
        to.indices[at] = from.indices[i];
    }
    /* Small buckets are sorted together, up to half a tile at once. */
    for (int b = 0, first = 0; b < n_buckets; b++) {
        if (b + 1 < n_buckets && ends[b + 1] - first <= KM_TILE / 2) continue;
        km_sort_pairs(pairs_from(to, first), pairs_from(from, first), ends[b] - first);
        first = ends[b];
    }
}

void km_sort_pairs(km_pairs pairs, km_pairs spare, int count) {
    if (count < 2) return;
    sort_into(spare, pairs, count);
    copy_pairs(pairs, spare, count);
}
