/* The inverse Euclidean norm of each row, which scales that row to unit length. */
#pragma once

#include "base/loops.h"
#include "rows/reader.h"

/* Fills `scales`, [n]. The scale is 0 for a row of zeros, and for a row whose norm is too small to
   have a finite inverse. */
km_status km_unit_scales(km_team *team, const km_rows *rows, double *scales);
