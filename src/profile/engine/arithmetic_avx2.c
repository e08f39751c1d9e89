/* SPDX-License-Identifier: MIT */
/* The arithmetic in AVX2, four rows at a time. A comparison's mask is itself a NAN, so OR-ing it in blanks a row. */
#include "profile/engine/arithmetic.h"

#ifdef __x86_64__

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

AVX2 static inline __m256d blank_unordered(__m256d result, __m256d left, __m256d right)
{
	return _mm256_or_pd(result, _mm256_cmp_pd(left, right, _CMP_UNORD_Q));
}

AVX2 static inline __m256d blank_zero(__m256d result, __m256d guard)
{
	return _mm256_or_pd(result, _mm256_cmp_pd(guard, _mm256_setzero_pd(), _CMP_EQ_UQ));
}

AVX2 static inline __m256d one_where(__m256d mask)
{
	return _mm256_and_pd(mask, _mm256_set1_pd(1));
}

#define EACH_ROW(formula) \
	_Pragma("GCC unroll 4") for (size_t row = 0; row < BLOCK_ROWS; row += 4) \
	{ \
		__m256d left = _mm256_loadu_pd(lefts + row); \
		__m256d right = _mm256_loadu_pd(rights + row); \
		_mm256_storeu_pd(results + row, formula); \
	}

#define DEFINE_OPERATION(name, formula) \
	AVX2 static void name(const double *lefts, const double *rights, double *results) \
	{ \
		EACH_ROW(formula) \
	}

DEFINE_OPERATION(add, _mm256_add_pd(left, right))
DEFINE_OPERATION(subtract, _mm256_sub_pd(left, right))
DEFINE_OPERATION(multiply, _mm256_mul_pd(left, right))
DEFINE_OPERATION(divide, _mm256_div_pd(left, right))
DEFINE_OPERATION(ratio, blank_zero(_mm256_div_pd(left, right), right))
DEFINE_OPERATION(minimum, blank_unordered(_mm256_min_pd(left, right), left, right))
DEFINE_OPERATION(maximum, blank_unordered(_mm256_max_pd(left, right), left, right))
DEFINE_OPERATION(less, blank_unordered(one_where(_mm256_cmp_pd(left, right, _CMP_LT_OQ)), left, right))
DEFINE_OPERATION(equal, blank_unordered(one_where(_mm256_cmp_pd(left, right, _CMP_EQ_OQ)), left, right))
DEFINE_OPERATION(where, blank_zero(left, right))
DEFINE_OPERATION(given, blank_unordered(left, left, right))
DEFINE_OPERATION(otherwise, _mm256_blendv_pd(left, right, _mm256_cmp_pd(left, left, _CMP_UNORD_Q)))

static void apply(enum operation operation, const double *left, const double *right, double *result)
{
	static void (*const operations[OPERATIONS])(const double *, const double *, double *) = {
		[OP_ADD] = add,	    [OP_SUBTRACT] = subtract, [OP_MULTIPLY] = multiply, [OP_DIVIDE] = divide,
		[OP_RATIO] = ratio, [OP_MINIMUM] = minimum,   [OP_MAXIMUM] = maximum,	[OP_LESS] = less,
		[OP_EQUAL] = equal, [OP_WHERE] = where,	      [OP_GIVEN] = given,	[OP_OTHERWISE] = otherwise,
	};

	operations[operation](left, right, result);
}

struct lanes {
	__m256i counts;
	__m256d sums;
	__m256d minima;
	__m256d maxima;
};

/* MINPD and MAXPD give their second operand if the first is NAN. */
AVX2 static inline void add_to_lanes(struct lanes *lanes, __m256d values)
{
	__m256d known = _mm256_cmp_pd(values, values, _CMP_ORD_Q);

	lanes->counts = _mm256_sub_epi64(lanes->counts, _mm256_castpd_si256(known));
	lanes->sums = _mm256_add_pd(lanes->sums, _mm256_and_pd(values, known));
	lanes->minima = _mm256_min_pd(values, lanes->minima);
	lanes->maxima = _mm256_max_pd(values, lanes->maxima);
}

AVX2 static inline void merge_lanes(struct summary *summary, const struct lanes *lanes)
{
#pragma GCC unroll 4
	for (int i = 0; i < 4; i++) {
		struct summary lane = { lanes->counts[i], lanes->sums[i], lanes->minima[i], lanes->maxima[i] };

		summary_merge(summary, &lane);
	}
}

AVX2 static void summarize(const double *values, size_t rows, struct summary *summary)
{
	struct lanes low = { .minima = _mm256_set1_pd(INFINITY), .maxima = _mm256_set1_pd(-INFINITY) };
	struct lanes high = low;
	struct summary total = EMPTY_SUMMARY;

	for (size_t row = 0; row < rows; row += SUM_LANES) {
		__m256d first = _mm256_loadu_pd(values + row);
		__m256d second = _mm256_loadu_pd(values + row + 4);

		if (rows - row < SUM_LANES) {
			__m256d left = _mm256_set1_pd((double)(rows - row));

			first = _mm256_or_pd(first, _mm256_cmp_pd(_mm256_setr_pd(0, 1, 2, 3), left, _CMP_GE_OQ));
			second = _mm256_or_pd(second, _mm256_cmp_pd(_mm256_setr_pd(4, 5, 6, 7), left, _CMP_GE_OQ));
		}
		add_to_lanes(&low, first);
		add_to_lanes(&high, second);
	}
	merge_lanes(&total, &low);
	merge_lanes(&total, &high);
	*summary = total;
}

const struct arithmetic *arithmetic_avx2(void)
{
	static const struct arithmetic arithmetic = { apply, summarize };

	return __builtin_cpu_supports("avx2") ? &arithmetic : NULL;
}

#else

const struct arithmetic *arithmetic_avx2(void)
{
	return NULL;
}

#endif
