/* A comparison of two large blocks of memory, on several threads. */
#pragma once

#include "base/team.h"

km_status km_compare_bytes(km_team *team, const char *first, const char *second, int64_t n_bytes,
                           bool *are_equal);
