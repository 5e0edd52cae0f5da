/* One step of building the tree: a counting sort of a node's rows into the cells of a grid. */
#pragma once

#include "tree/tree.h"

enum { KM_MAX_CUTS = 10, KM_MAX_CELLS = 1 << KM_MAX_CUTS };

/* The partitions of disjoint nodes share these buffers, which are indexed by position. */
typedef struct {
    int32_t *destination;
    char *values;
} km_sort_buffers;

/* Writes the tight bounding box of the positions, as [feature][low, high]. */
void km_bounding_box(const km_kdtree *tree, km_span positions, double *box);

/* Sets the node's box and sorts its rows. Cell c then holds positions starts[c]..starts[c+1]-1, and
   each aligned half of a range of cells is one side of a cut. `n_cells` is 1 if the rows cannot be
   told apart. */
km_status km_sort_into_cells(km_team *team, km_kdtree *tree, km_sort_buffers buffers, int32_t node,
                             int32_t starts[KM_MAX_CELLS + 1], int *n_cells);
