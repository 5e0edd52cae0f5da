# cython: boundscheck=False, infer_types=True
"""The binding checks arguments, releases the GIL, and turns the core's statuses into exceptions.

`rows` and `centers` are a `Rows` or a dense array. `n_threads=0` means all usable threads.
"""

cimport c_api as c
cimport cython
cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcpy

from collections import namedtuple
from enum import IntEnum

import numpy as np

cnp.import_array()

ctypedef fused index_t:
    int32_t
    int64_t

include "binding/process.pxi"
include "binding/arrays.pxi"
include "binding/dlpack.pxi"
include "binding/sums.pxi"
include "binding/distances.pxi"
include "binding/lloyd.pxi"
include "binding/refine.pxi"
include "binding/small.pxi"
include "binding/variants.pxi"
include "binding/approximate.pxi"
