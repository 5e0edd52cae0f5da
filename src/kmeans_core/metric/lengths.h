/* What brings each row to length 1. */
#pragma once

#include "base/team.h"
#include "rows/reader.h"

/* The scale is 0 for a row of zeros, or one too short for its length to have an inverse. */
km_status km_unit_scales(km_team *team, const km_rows *rows, double *scales);
