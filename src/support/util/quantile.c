/* SPDX-License-Identifier: MIT */
#include "support/util/quantile.h"

#include <math.h>

#include "core/base/macros.h"

/* Moves the values below `bound` to the front, and counts them. It has no branch to mispredict. */
static size_t partition(double *values, size_t count, double bound)
{
	size_t below = 0;

	for (size_t i = 0; i < count; i++) {
		double value = values[i];

		values[i] = values[below];
		values[below] = value;
		below += value < bound;
	}
	return below;
}

/* Puts the value of that rank in its sorted place, with no smaller one after it. */
static void select_rank(double *values, size_t count, size_t rank)
{
	uint64_t random = 1;

	while (count > 1) {
		random = random * 6364136223846793005U + 1442695040888963407U;

		double pivot = values[(random >> 24) % count];
		size_t below = partition(values, count, pivot);
		if (rank < below) {
			count = below;
			continue;
		}
		if (below == 0) {
			below = pivot == INFINITY ? count : partition(values, count, nextafter(pivot, INFINITY));
			if (rank < below)
				return;
		}
		values += below;
		count -= below;
		rank -= below;
	}
}

double quantile(double *values, size_t count, double fraction)
{
	if (count == 0)
		return NAN;

	double place = fraction * (double)(count - 1);
	size_t rank = (size_t)place;
	select_rank(values, count, rank);
	if (place == (double)rank)
		return values[rank];

	double next = INFINITY;
	for (size_t i = rank + 1; i < count; i++)
		next = MIN(values[i], next);
	if (next == values[rank])
		return next;
	return values[rank] + (next - values[rank]) * (place - (double)rank);
}
