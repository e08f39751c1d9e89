/* SPDX-License-Identifier: MIT */
/* Exact quantiles, without sorting. */
#pragma once

#include <stddef.h>

/* Interpolates linearly between neighbours, and reorders the values, of which none is NAN. NAN if there are none. */
double quantile(double *values, size_t count, double fraction);

static inline double median_in_place(double *values, size_t count)
{
	return quantile(values, count, 0.5);
}
