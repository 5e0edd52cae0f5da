/* What screening costs, and whether int8 pays. These estimates affect speed, never a result. */
#pragma once

#include "screen/screen_data.h"

/* These give rough cycles for each row: to score one centre, to load the row, and the extra cost of
   loading it from a list with gaps. */
double km_score_cycles(const km_screen_data *screen_data, bool use_int8);
double km_load_cycles(const km_screen_data *screen_data, bool use_int8);
double km_gather_cycles(const km_screen_data *screen_data, bool use_int8);

/* A search of n rows of d features among k centres. */
typedef struct {
    int64_t n, d, k, item_bytes;
    bool is_sparse;
    bool is_read_in_place; /* whether kernels read the rows without converting them */
    bool is_cached;        /* whether rows are quantised once for many passes */
} km_int8_problem;

/* Predicts whether the int8 screen is faster than the float32 one. */
bool km_int8_is_faster(km_int8_problem problem);

/* One thread's running check of that prediction, which depends on the data as well. */
typedef struct {
    bool use_int8;
    double credit; /* cycles saved by int8, less those of the exact distances that it needed */
} km_int8_policy;

km_int8_policy km_int8_policy_for(const km_screen_data *screen_data);
void km_int8_policy_update(km_int8_policy *policy, const km_screen_data *screen_data,
                           int64_t rows_loaded, int64_t scores, int64_t exact_distances);

/* These give rough cycles to score one centre by its head, and to load a cached head. */
double km_head_score_cycles(const km_head *head);
double km_head_load_cycles(const km_head *head);

/* Predicts whether a head would repay fitting it and projecting the rows, on data that suits it. */
bool km_head_may_pay(km_int8_problem problem);

/* One thread's running check that the head leaves few enough pairs. */
typedef struct {
    bool use_head;
    double credit; /* cycles saved by short products, less those of the pairs that were left */
} km_head_policy;

km_head_policy km_head_policy_for(const km_head *head);
void km_head_policy_update(km_head_policy *policy, const km_screen_data *screen_data,
                           int64_t scores, int64_t pairs);
