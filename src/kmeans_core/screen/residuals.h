/* A second int8 level for one tile of centres: what the first level leaves of them, quantised
   again.

   On diffuse rows in many dimensions, most of a product's error bound comes from the centre. With
   few centres, a second product costs less than the exact distances that it spares. */
#pragma once

#include "screen/screen.h"

typedef struct {
    km_tile float32, int8;
    km_dot_error_model dot_error; /* of the sum of both levels, in steps of the first */
} km_residuals;

/* Returns NULL if the screen has no int8 tiles, or more than one. */
km_residuals *km_residuals_for(const km_screen *screen, km_pool *pool);

/* This must follow every km_screen_refresh. */
void km_residuals_refresh(km_residuals *residuals, const km_screen *screen);

/* Tells whether residuals would repay their products, given the exact distances that some scores
   left with them (`were_used`) or without. */
bool km_residuals_pay(const km_screen *screen, bool were_used, int64_t scores, int64_t distances);
