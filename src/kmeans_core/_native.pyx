"""Checks buffers, releases the GIL, and turns the C core's statuses into exceptions."""

include "binding/process.pxi"
include "binding/rows.pxi"
include "binding/queries.pxi"
include "binding/metrics.pxi"
include "binding/fit.pxi"
include "binding/optima.pxi"
include "binding/variants.pxi"
