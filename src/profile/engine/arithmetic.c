/* SPDX-License-Identifier: MIT */
#include "profile/engine/arithmetic.h"

double operation_result(enum operation operation, double left, double right)
{
	if (operation == OP_OTHERWISE)
		return isnan(left) ? right : left;
	if (isunordered(left, right))
		return NAN;

	switch (operation) {
	case OP_ADD:
		return left + right;
	case OP_SUBTRACT:
		return left - right;
	case OP_MULTIPLY:
		return left * right;
	case OP_DIVIDE:
		return left / right;
	case OP_RATIO:
		return right == 0 ? NAN : left / right;
	case OP_MINIMUM:
		return MIN(left, right);
	case OP_MAXIMUM:
		return MAX(left, right);
	case OP_LESS:
		return left < right;
	case OP_EQUAL:
		return left == right;
	case OP_WHERE:
		return right == 0 ? NAN : left;
	default:
		return left;
	}
}

static void apply(enum operation operation, const double *left, const double *right, double *result)
{
	for (size_t row = 0; row < BLOCK_ROWS; row++)
		result[row] = operation_result(operation, left[row], right[row]);
}

static void summarize(const double *values, size_t rows, struct summary *summary)
{
	*summary = EMPTY_SUMMARY;
	for (size_t lane = 0; lane < SUM_LANES; lane++) {
		struct summary part = EMPTY_SUMMARY;

		for (size_t row = lane; row < rows; row += SUM_LANES)
			summary_add(&part, values[row]);
		summary_merge(summary, &part);
	}
}

const struct arithmetic arithmetic_portable = { apply, summarize };
